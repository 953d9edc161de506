// Conveniences for the admin's pages, which all work without them.

function markCurrent(links) {
  const matching = [...links].filter((link) =>
    link.pathname === "/" ? location.pathname === "/" : location.pathname.startsWith(link.pathname));
  const [closest] = matching.sort((a, b) => b.pathname.length - a.pathname.length);
  closest?.setAttribute("aria-current", "page");
  if (closest) closest.parentElement.scrollLeft = closest.offsetLeft - 80;
}
for (const menu of document.querySelectorAll(".sidebar .links, .tabs")) {
  if (!menu.querySelector("[aria-current]")) markCurrent(menu.querySelectorAll("a"));
}

// A table that scrolls sideways must be reachable from the keyboard.
function makeWideTablesFocusable() {
  for (const table of document.querySelectorAll(".table")) {
    if (table.scrollWidth > table.clientWidth) table.tabIndex = 0;
  }
}
makeWideTablesFocusable();
document.addEventListener("htmx:afterSettle", makeWideTablesFocusable);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.copy) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  target.textContent = "Copied";
});
