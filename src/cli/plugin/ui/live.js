// Keeps the open view current. The server draws it; this puts each drawing in place, and leaves
// alone what the reader is in the middle of: focus, a selection, typed text and opened details.
"use strict";

let view, offline, stream, latest, warning, isHeldBack;

function connect() {
  stream?.close();
  // A browser has six connections to a host, so tabs in the background must not hold any.
  if (document.hidden || !view) return;
  stream = new EventSource(location.href);
  // Leaving the page ends the stream too, and that needs no warning.
  stream.onerror = () => (warning ??= setTimeout(() => (offline.hidden = false), 1000));
  stream.onmessage = (message) => {
    warning = void clearTimeout(warning);
    offline.hidden = true;
    latest = JSON.parse(message.data);
    draw();
  };
}

function draw() {
  if (!latest) return;
  const drawing = document.createElement("template");
  const focused = document.activeElement;
  drawing.innerHTML = latest.html;
  isHeldBack = false;
  patchChildren(view, drawing.content);
  // Moving a row takes the focus from it.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = latest.title;
}

function patchChildren(parent, wanted) {
  const byId = new Map([...parent.children].map((child) => [child.id, child]));
  let next = parent.firstChild;
  for (const node of [...wanted.childNodes]) {
    const old = node.id ? byId.get(node.id) : next?.id ? null : next;
    const kept = old?.nodeName === node.nodeName ? patch(old, node) : node;
    if (kept === next) next = next.nextSibling;
    else parent.insertBefore(kept, next);
  }
  while (next) {
    const unwanted = next;
    next = next.nextSibling;
    unwanted.remove();
  }
}

function patch(old, node) {
  if (old.isEqualNode(node)) return old;
  if (old.nodeType === Node.TEXT_NODE) {
    const selection = getSelection();
    if (!selection.isCollapsed && selection.containsNode(old, true)) isHeldBack = true;
    else old.data = node.data;
    return old;
  }
  // Its options must not shift while one is being chosen.
  if (old.nodeName === "SELECT") {
    if (old !== document.activeElement) return node;
    isHeldBack = true;
    return old;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, node);
  return old;
}

// The filters go into the URL as they change. Back undoes a whole search, and not one letter.
function filter(event) {
  const form = event.target.closest("#filters");
  if (!form) return;
  event.preventDefault();
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const url = new URL(query.size ? `/?${query}` : "/", location);
  if (url.href === location.href) return;
  const typing = event.target.name === "q";
  history[typing && history.state?.typing ? "replaceState" : "pushState"]({ typing }, "", url);
  connect();
}

addEventListener("input", filter);
addEventListener("submit", filter);
addEventListener("popstate", () => location.reload());
// A finished job is drawn no more, so what was left alone is caught up with when the reader lets go.
for (const name of ["selectionchange", "focusout"]) {
  document.addEventListener(name, () => isHeldBack && setTimeout(draw));
}
document.addEventListener("visibilitychange", connect);
addEventListener("DOMContentLoaded", () => {
  view = document.getElementById("view");
  offline = document.getElementById("offline");
  connect();
});
