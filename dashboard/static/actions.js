// Selects tasks, opens dialogs, and sends their forms while showing progress.
//
// A button's data-open names its dialog. The nearest data-target is the query that
// selects what to change, and data-name, data-total and data-noun describe it. Ticked
// tasks take its place. The server refuses to change more tasks than the total.

import { address, refresh } from "./live.js";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const boxes = () => all("input[name=task]");
const picked = () => boxes().filter((box) => box.checked);
const number = (n) => n.toLocaleString("en-US");
let running, toastTimer;

function scopeOf(button) {
  const tasks = picked();
  if (tasks.length === 0) return button.closest("[data-target]")?.dataset ?? { name: "it" };
  return {
    target: new URLSearchParams(tasks.map((box) => ["task", box.value])).toString(),
    name: tasks.length === 1 ? "the selected task" : `${tasks.length} selected tasks`,
    total: tasks.length,
  };
}

function showSelection() {
  const n = picked().length;
  for (const label of all("[data-picked]")) label.textContent = n ? `${n} selected` : "";
  for (const box of all("[data-pick-all]")) {
    box.checked = n > 0 && n === boxes().length;
    box.indeterminate = n > 0 && !box.checked;
  }
  for (const button of all("[data-open]")) button.disabled = !scopeOf(button).name;
}

function open(button) {
  const dialog = document.getElementById(button.dataset.open);
  const form = dialog.querySelector("form"), scope = scopeOf(button);
  form.reset();
  form.querySelector(".failure").textContent = "";
  form.setAttribute("action", `${form.dataset.action}?${scope.target}`);
  form.dataset.noun = scope.noun ?? "task";
  showScope(form, scope.name, scope.total ?? 0);
  dialog.showModal();
}

function showScope(form, name, total) {
  form.dataset.total = total;
  for (const label of all("[data-scope]", form)) label.textContent = name;
}

function toast(text, failed) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.className = failed ? "critical" : "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 6000 + 60 * text.length);
}

// post sends a change, and follows its reports to the last.
async function post(form, signal, progress) {
  const body = new URLSearchParams(new FormData(form));
  if (Number(form.dataset.total)) body.set("count", form.dataset.total);
  const response = await fetch(address(form.getAttribute("action")), { method: "POST", body, signal });
  if (response.headers.get("Content-Type") !== "application/x-ndjson") throw await refusal(response);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const report of lines.map((line) => JSON.parse(line))) {
      if (report.outgrown) showScope(form, `${number(report.total)} ${form.dataset.noun}s`, report.total);
      if (report.error) throw new Error(`${report.error} ${report.message ?? ""}`);
      if (report.message) return report.message;
      progress(report.done, report.total);
    }
  }
  throw new Error("The connection ended early. What was done stays done, and it is safe to do the rest.");
}

// download saves an export only once it is whole.
async function download(form, signal, progress) {
  const response = await fetch(address(form.getAttribute("action")), { signal });
  if (!response.ok) throw await refusal(response);
  let lines = 0;
  const counter = new TransformStream({
    transform(chunk, output) {
      for (let i = -1; (i = chunk.indexOf(10, i + 1)) >= 0; ) lines++;
      progress(lines, Number(form.dataset.total));
      output.enqueue(chunk);
    },
  });
  const href = URL.createObjectURL(await new Response(response.body.pipeThrough(counter)).blob());
  Object.assign(document.createElement("a"), { href, download: "dead-tasks.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return `Exported ${number(lines)} ${lines === 1 ? "task" : "tasks"}.`;
}

async function refusal(response) {
  const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
  return new Error(plain ? await response.text() : `The server answered HTTP ${response.status}.`);
}

function showProgress(form, done, total) {
  const box = form.querySelector(".progress");
  if (!box) return;
  const [bar, label] = box.children;
  box.hidden = false;
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
  label.textContent = total ? `${number(done)} of ${number(total)}` : "Working…";
}

function showBusy(form, busy) {
  for (const button of all("button:not([data-close])", form)) button.disabled = busy;
  for (const button of all("[data-close]", form)) button.textContent = busy ? "Stop" : "Close";
  for (const box of all(".progress", form)) box.hidden = true;
  for (const failure of all(".failure", form)) failure.textContent = "";
}

async function submit(form) {
  const dialog = form.closest("dialog"), changes = form.method === "post";
  const { signal } = (running = new AbortController());
  let message, failed;
  showBusy(form, true);
  try {
    message = await (changes ? post : download)(form, signal, (done, total) => showProgress(form, done, total));
  } catch (error) {
    failed = !signal.aborted;
    message = failed ? error.message : changes ? "Stopped. What was done stays done." : "Stopped.";
  }
  running = null;
  showBusy(form, false);
  if (failed && dialog?.open) {
    form.querySelector(".failure").textContent = message;
  } else {
    dialog?.close();
    toast(message, failed);
  }
  if (!changes) return;
  if (!failed) for (const box of boxes()) box.checked = false;
  refresh();
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" && !form.dataset.action) return;
  event.preventDefault();
  if (!running) submit(form);
});

addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) open(opener);
  if (target.matches("[data-close]")) running ? running.abort() : target.closest("dialog").close();
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-pick-all]")) for (const box of boxes()) box.checked = target.checked;
  showSelection();
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("find").focus();
});

// A change ends with its request, so neither Escape nor leaving stops one by accident.
addEventListener("cancel", (event) => running && event.preventDefault(), true);
addEventListener("beforeunload", (event) => running && event.preventDefault());
addEventListener("refreshed", showSelection);
showSelection();
