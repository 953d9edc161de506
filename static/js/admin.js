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
const tableSizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
  }
});
const watchTables = () => document.querySelectorAll(".table").forEach((table) => tableSizes.observe(table));
watchTables();
document.addEventListener("htmx:afterSettle", watchTables);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.copy) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  target.textContent = "Copied";
});
