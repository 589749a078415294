// Runs in the browser: measures every framed page, and leaves the findings as JSON in the DOM.
const apart = (a, b) =>
  a.right <= b.left + 1 || b.right <= a.left + 1 || a.bottom <= b.top + 1 || b.bottom <= a.top + 1;
const inside = (a, b) =>
  a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
const box = (element) => element.getBoundingClientRect();

function collisions(svg) {
  const texts = [...svg.querySelectorAll("text")];
  const found = texts.filter((text) => !inside(box(text), box(svg)));
  texts.forEach((text, i) => {
    // Only the words in a box are centred, and the box is the last path before them.
    let frame = svg.closest(".drawing") && text.getAttribute("text-anchor") === "middle" && text;
    while (frame && frame.tagName !== "path") frame = frame.previousElementSibling;
    if (frame && !inside(box(text), box(frame))) found.push(text);
    if (texts.slice(i + 1).some((other) => !apart(box(text), box(other)))) found.push(text);
  });
  return found.map((text) => text.textContent);
}

function measure(frame) {
  const page = frame.contentDocument;
  const all = (selector) => [...page.querySelectorAll(selector)];
  return {
    ran: Boolean(frame.contentWindow.ran),
    planted: all("script, img, u, a, link, iframe, [onerror], [id=planted]").length,
    labels: all("bdi").map((label) => label.textContent),
    drawn: all(".drawing text").map((text) => (text.querySelector("title") ?? text).textContent),
    ended: all("body > footer").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    collisions: all("svg").flatMap(collisions),
    smallest: Math.min(...all(".drawing svg").map((svg) => box(svg).width / svg.viewBox.baseVal.width), 9),
    cells: all(".wide td")
      .filter((cell) => box(cell).width && box(cell).right <= frame.clientWidth)
      .map((cell) => [frame.contentWindow.getComputedStyle(cell, "::before").content, cell.textContent]),
    bars: all(".track i").map((bar) => box(bar).width / box(bar.parentNode).width),
  };
}

window.addEventListener("load", () => {
  const frames = [...document.querySelectorAll("iframe")];
  const findings = Object.fromEntries(frames.map((frame) => [frame.name, measure(frame)]));
  document.body.textContent = encodeURIComponent(JSON.stringify(findings));
});
