"""What `plot()` and the picture files say."""

from matplotlib.table import Cell
from matplotlib.text import Text

from regretless import _report, experiments, games, planning
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View


def said(figure):
    cells = [cell.get_text() for cell in figure.findobj(Cell)]
    return " ".join(" ".join(text.get_text() for text in cells + figure.findobj(Text)).split())


def test_a_figure_says_what_it_leaves_out():
    bars = Bars("Pulls", "", "c0", [Bar("a", 1.0, "9")], "3 more arms")
    section = Section("All", [BarCharts([bars] * 26)], left_out="7 players.")
    shown = said(_report.figure(View(charts=lambda: [section])))
    assert "Left out: 7 players. Left out: 2 more charts." in shown
    assert shown.count("3 more arms") == 24


def test_a_table_keeps_what_tells_a_column_apart_and_shows_where_it_is_cut():
    rows = [[f"{'before ' * 9}n{at}{' after' * 9}", "1"] for at in range(30)]
    shown = said(_report.figure(View(body=[Table(["Name", "Value"], rows)])))
    assert "…n18… 1 …n19… 1 ..." in shown


def test_a_test_of_arms_is_drawn_with_its_effects():
    shown = said(experiments.analyze("examples/ramp.csv", control="old").plot())
    assert "new eliminated -1.13" in shown


def test_an_audit_with_no_chart_is_drawn_with_its_findings():
    mdp = planning.MDP(transitions=[[[1.0], [1.0]]], rewards=[[1.0, 2.0]], discount=0.5)
    # By hand: one unit forgone at every step is 1 / (1 - 0.5) in all.
    assert "loses up to 2 in all" in said(planning.check(mdp, [0]).plot())


def test_a_long_title_wraps_and_keeps_its_player():
    shown = said(games.all_nash(games.read("examples/battle_of_sexes.nfg")).plot())
    assert "Equilibrium 3, alone in component 3, Ann, expects 1.2 (exactly 6/5)" in shown
