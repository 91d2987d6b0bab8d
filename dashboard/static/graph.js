// Scrolls a flow's graph to the step that needs someone. It does so once for each such
// step, so that a refresh does not undo the reader's own scrolling.

let shown;

function reveal() {
  const step = document.querySelector(".step.dead, .step.failed") ?? document.querySelector(".step.asking");
  const name = step?.querySelector("title").textContent;
  if (!step || name === shown) return;
  shown = name;
  const graph = step.closest(".graph"), frame = graph.getBoundingClientRect(), box = step.getBoundingClientRect();
  graph.scrollBy((box.left + box.right - frame.left - frame.right) / 2, (box.top + box.bottom - frame.top - frame.bottom) / 2);
}

addEventListener("refreshed", reveal);
reveal();
