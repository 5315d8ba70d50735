// Keeps the page up to date by patching it in place, so that scroll, focus and open sections survive.
"use strict";

const IDLE_MS = 5000;
const BUSY_MS = 300;
let timer;
let latest = 0;

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const key = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) spare.set(key(node), [...(spare.get(key(node)) ?? []), node]);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  // Leftovers go first: a node that has to be moved past them would lose its focus.
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
    if (kept) patch(kept, node);
  }
}

function refreshIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay ?? (document.querySelector("[data-busy]") ? BUSY_MS : IDLE_MS));
}

async function refresh() {
  const mine = ++latest;
  if (document.hidden) return;
  let fresh = null;
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
    if (reply.ok) fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    // Told below, like a refusal.
  }
  if (mine !== latest) return;
  document.getElementById("offline").hidden = fresh !== null;
  if (fresh) {
    document.title = fresh.title;
    for (const part of fresh.querySelectorAll("[data-live]")) patch(document.getElementById(part.id), part);
  }
  refreshIn(fresh ? undefined : IDLE_MS);
}

const form = document.getElementById("incidents");
form?.addEventListener("submit", (event) => event.preventDefault());
form?.addEventListener("input", () => {
  for (const output of form.querySelectorAll("output")) {
    output.value = `${Math.round(form.elements[output.htmlFor[0]].value * 100)}%`;
  }
  if (!form.checkValidity()) return;
  latest++; // An answer that is on its way is for other values.
  document.getElementById("progress").toggleAttribute("data-busy", true);
  // Nothing is asked for until the slider has come to rest.
  clearTimeout(timer);
  timer = setTimeout(() => {
    const values = [...form.querySelectorAll("input")].map((input) => [input.name, input.valueAsNumber]);
    history.replaceState(null, "", `?${new URLSearchParams(values)}`);
    refresh();
  }, BUSY_MS);
});

document.addEventListener("visibilitychange", () => refreshIn(0));
refreshIn();
