import json
from itertools import cycle

from mock_endpoint import MockEndpoint, error, prompt_of, text, yes_no

TASKS = "examples/vote_tasks.jsonl"


def solutions(printed):
    return [json.loads(line).get("solution") for line in printed.splitlines()]


def written(tmp_path, *tasks):
    (tmp_path / "tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))
    return tmp_path / "tasks.jsonl"


def test_results_verify_until_they_are_changed(cli, tmp_path):
    saved = tmp_path / "chosen.jsonl"
    code, printed, _ = cli("pick", "vote", TASKS, "--json", "--output", saved)
    assert code == 0
    assert [one["answer"] for one in solutions(printed)] == ["1,000", "B", "1/2", "Baked at dawn"]
    assert cli("verify", TASKS, saved)[0] == 0
    saved.write_text(saved.read_text().replace('"answer": "B"', '"answer": "C"'))
    assert cli("verify", TASKS, saved)[0] == 1


def test_a_bad_line_costs_only_itself(cli, tmp_path):
    tasks = written(tmp_path, {"answers": 3}, {"question": "Why?"}, {"answers": [2, 1, 1]})
    code, printed, errors = cli("pick", "vote", tasks, "--json")
    assert (code, solutions(printed)[2]["answer"]) == (2, 1)
    assert "line 1" in errors
    assert "--endpoint" in errors


def test_weights_by_model(cli, tmp_path):
    tasks = written(tmp_path, {"answers": {"x": 1, "y": 2}})
    printed = cli("pick", "vote", tasks, "--json", "--weights", "x=1", "--weights", "y=2")[1]
    assert solutions(printed)[0]["answer"] == 2


def test_live_sampling_stops_paying(cli, tmp_path):
    def respond(request):
        return error(400) if "Bad" in prompt_of(request) else r"It is \boxed{42}."

    tasks = written(tmp_path, {"question": "6 x 7?"}, {"question": "Bad"})
    with MockEndpoint(respond) as server:
        command = "pick", "vote", tasks, "--json", "--endpoint", server.url
        found, failed = solutions(cli(*command, "--model", "m")[1])
        assert (found["answer"], found["n_samples"], failed) == ("42", 4, None)
        assert sum("6 x 7" in prompt_of(request) for request in server.requests) == 4
        server.requests.clear()
        printed = cli(*command, "--models", "a", "--models", "b", "--max-samples", 6)[1]
        assert solutions(printed)[0]["n_samples"] == 3
        assert {request["model"] for request in server.requests} == {"a"}


def test_cut_off_and_empty_replies_cost_only_their_votes(cli, tmp_path):
    cut = text(r"Perhaps \boxed{3}, but", finish="length")
    turns = cycle([cut, text(None), cut, text(None, finish="length"), text("The answer is 4.")])
    tasks = written(tmp_path, {"question": "2 + 2?"})
    with MockEndpoint(lambda request: next(turns)) as server:
        live = "--endpoint", server.url, "--model", "m"
        code, printed, errors = cli("pick", "vote", tasks, "--json", *live)
    assert (code, solutions(printed)[0]["votes"]) == (0, [["4", 4]])
    assert "16 of 20 samples" in errors


def test_a_live_judge_is_asked_in_both_orders(cli, tmp_path):
    tasks = written(tmp_path, {"question": "Which?", "answers": ["pear", "plum"]})
    with MockEndpoint(lambda request: yes_no(0.9)) as server:
        live = "--endpoint", server.url, "--model", "m"
        printed = cli("pick", "vote", tasks, "--json", "--method", "maximal_lottery", *live)[1]
    assert (solutions(printed)[0]["weights"], len(server.requests)) == ([0.5, 0.5], 2)


def test_a_time_limit_stops_the_batch(cli, tmp_path):
    tasks = written(tmp_path, *[{"answers": ["a"]}] * 3)
    assert cli("pick", "vote", tasks, "--time-limit", 600)[0] == 0
    code, printed, _ = cli("pick", "vote", tasks, "--time-limit", 0)
    assert (code, "time limit stopped the batch before line 1" in printed) == (3, True)
