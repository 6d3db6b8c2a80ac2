// Builds elements, and updates the page in place, so that focus, drafts and scrolling survive.

const EVENTS = ["click", "change", "input", "keydown", "submit", "cancel", "dragover", "drop"];

/** h("p.note", {onclick}, "text"). A string child is always a text node. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.handlers = {};
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) element.handlers[name.slice(2)] = value;
    else if (name === "key") element.key = value;
    else if (name === "draft") continue;
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  if (properties?.draft !== undefined) element.value = properties.draft;
  return element;
}

export function patch(parent, wanted) {
  const identity = (node) => `${node.nodeName} ${node.key ?? node.classList?.[0]}`;
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = wanted.map((node) => update(spare.get(identity(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  nodes.forEach((node, index) => {
    const present = parent.childNodes[index];
    if (present !== node) parent.insertBefore(node, present ?? null);
  });
}

function update(old, fresh) {
  if (!old) return fresh;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const value = fresh.value;
  old.handlers = fresh.handlers;
  patch(old, [...fresh.childNodes]);
  if (old.matches("textarea, select, input:not([type=file])") && old.value !== value) old.value = value;
  if (old.matches("input")) old.checked = fresh.checked;
  return old;
}

for (const type of EVENTS) {
  const dispatch = (event) => event.composedPath().forEach((at) => at.handlers?.[type]?.(event));
  document.addEventListener(type, dispatch, true);
}
