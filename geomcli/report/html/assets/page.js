// Adds the filter and the buttons. The page is complete without them.
const controls = document.querySelector("search");
const filter = document.getElementById("filter");
const cards = [...document.querySelectorAll("details")].map((element) => ({
  element,
  isInitiallyOpen: element.open,
  name: normalizeText(element.querySelector("summary").textContent),
  entries: [...element.querySelectorAll(".entry")].map((entry) => ({
    element: entry,
    text: normalizeText(entry.textContent),
  })),
}));

function normalizeText(text) {
  return text.normalize().toLowerCase();
}

function applyFilter() {
  const query = normalizeText(filter.value.trim());
  let matchCount = 0;
  for (const { element, isInitiallyOpen, name, entries } of cards) {
    const matchesName = name.includes(query);
    for (const entry of entries) {
      entry.element.hidden = !matchesName && !entry.text.includes(query);
    }
    element.hidden = !matchesName && entries.every((entry) => entry.element.hidden);
    if (!element.hidden) matchCount += 1;
    element.open = query ? !element.hidden && matchCount <= controls.dataset.maxOpenCards : isInitiallyOpen;
  }
  for (const section of document.querySelectorAll("section:has(> details)")) {
    section.hidden = !section.querySelector("details:not([hidden])");
  }
  document.getElementById("filter-status").textContent = query ? `Showing ${matchCount} of ${cards.length}` : "";
}

function setAllOpen(isOpen) {
  for (const { element } of cards) element.open = isOpen;
}

if (cards.length) {
  controls.hidden = false;
  filter.addEventListener("input", applyFilter);
  document.getElementById("expand").addEventListener("click", () => setAllOpen(true));
  document.getElementById("collapse").addEventListener("click", () => setAllOpen(false));
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== filter && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      filter.focus();
    }
  });
}
