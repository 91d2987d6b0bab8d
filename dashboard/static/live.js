// Keeps a page current. The server draws everything; this fetches the page again
// and changes only what differs, so that focus, scrolling and typed text stay.

const interval = 3000, patience = 30_000;
const main = document.getElementById("main");
const offline = document.getElementById("offline");
let timer, request;
let updated = new Date();

// address resolves a link without the login that the page's own address may hold,
// which fetch refuses.
export const address = (link) => new URL(link, location.origin + location.pathname);

export async function refresh() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const url = address(location.search);
  url.searchParams.set("wait", "");
  try {
    // A live page must not go on looking live over a connection that hangs.
    const limit = "live" in main.dataset ? [AbortSignal.timeout(patience)] : [];
    const response = await fetch(url, { signal: AbortSignal.any([signal, ...limit]) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("main")) throw new Error(`HTTP ${response.status}`);
    const regions = document.querySelector("dialog[open]") ? ["nav", "main"] : ["nav", "main", "dialogs"];
    for (const id of regions) morph(document.getElementById(id), page.getElementById(id));
    document.title = page.title;
    offline.hidden = true;
    updated = new Date();
  } catch (error) {
    if (signal.aborted) return;
    offline.textContent = `The dashboard does not answer (${error.message}). This page is as it was at ${updated.toLocaleTimeString()}.`;
    offline.hidden = false;
  }
  dispatchEvent(new Event("refreshed"));
  schedule();
}

function schedule() {
  clearTimeout(timer);
  if (!document.hidden && ("live" in main.dataset || !offline.hidden)) timer = setTimeout(refresh, interval);
}

function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A tick must never pass to the task that takes a row's place.
  if (old.type === "checkbox" && old.value !== fresh.value) old.checked = false;
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const olds = [...old.childNodes], freshes = [...fresh.childNodes];
  freshes.forEach((node, i) => (i < olds.length ? morph(olds[i], node) : old.append(node)));
  olds.slice(freshes.length).forEach((node) => node.remove());
}

document.addEventListener("visibilitychange", () => (!document.hidden && "live" in main.dataset ? refresh() : schedule()));
if ("pending" in main.dataset) refresh();
else schedule();
