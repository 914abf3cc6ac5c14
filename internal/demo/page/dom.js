// Building and updating the page. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

// el("p.note", {title: "…"}, "text", node): the properties are optional, and
// a name with a hyphen is an attribute.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const button = (label, onclick, properties = {}) => el("button", { type: "button", onclick, ...properties }, label);

// setText leaves an unchanged node alone, so that a selection in it stays.
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

const drawn = new WeakMap(); // container → key → {node, version}
const FOCUSABLE = "a[href], button, input, select, textarea, summary";

// sync makes a container's children match items, each {key, from, draw}. A
// child is drawn again only when its `from` differs, so an update disturbs no
// typing, and where it replaces the focused control the focus stays nearby.
export function sync(container, items) {
  const before = drawn.get(container) ?? new Map();
  const after = new Map();
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  let heir = null;
  for (const { key, from, draw } of items) {
    const version = JSON.stringify(from);
    const old = before.get(key);
    const entry = old && old.version === version ? old : { node: draw(), version };
    if (old?.node.contains(focused)) heir = entry.node;
    after.set(key, entry);
  }
  for (const [key, { node }] of before) if (after.get(key)?.node !== node) node.remove();
  [...after.values()].forEach(({ node }, i) => {
    if (container.children[i] !== node) container.insertBefore(node, container.children[i] ?? null);
  });
  drawn.set(container, after);
  if (focused && document.activeElement !== focused) refocus(focused, heir ?? container);
}

// refocus never picks another button, which a pending key press would then hit.
function refocus(lost, near) {
  const name = (node) => node.dataset.control ?? node.textContent;
  const twin = near.matches(FOCUSABLE) ? near : [...near.querySelectorAll(FOCUSABLE)].find((node) => name(node) === name(lost));
  if (!twin && !near.hasAttribute("tabindex")) near.tabIndex = -1;
  (twin ?? near).focus({ preventScroll: true });
}

// tabs draws buttons of which one is pressed. Labels maps each name to its content.
export function tabs(container, labels, current, choose) {
  sync(container, Object.entries(labels).map(([name, label]) => ({
    key: name,
    from: [label, name === current],
    draw: () => button(label, () => choose(name), { "aria-pressed": name === current, "data-tab": name }),
  })));
}

let toastTimer;

export function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 6000);
}
