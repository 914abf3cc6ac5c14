// Block Kit's blocks and controls. A surface is where they stand:
// {use(action, control, text), open(url), values}, of which only `use` is required.
import { byId, el, setText } from "./dom.js";
import { richText, unsupported } from "./richtext.js";
import { searchMenu } from "./search.js";
import { state } from "./store.js";

function confirmed({ title, text, confirm, deny }) {
  setText("confirm-title", title.text);
  setText("confirm-text", text.text);
  setText("confirm-yes", confirm.text);
  setText("confirm-no", deny.text);
  const dialog = byId("confirm");
  dialog.returnValue = "";
  byId("confirm-yes").onclick = () => dialog.close("yes");
  byId("confirm-no").onclick = () => dialog.close();
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function button(control, key, surface) {
  const properties = { className: `button ${control.style ?? ""}`, "data-control": control.action_id };
  const onclick = async (event) => {
    if (control.url && surface.open?.(control.url)) event.preventDefault();
    if (!control.confirm || (await confirmed(control.confirm))) surface.use("click", key);
  };
  if (!/^https?:/.test(control.url ?? "")) return el("button", { ...properties, type: "button", onclick }, control.text.text);
  return el("a", { ...properties, href: control.url, target: "_blank", rel: "noopener", onclick }, control.text.text);
}

function choices(control) {
  if (control.type.includes("users")) return state.people.map((p) => ({ value: p.id, label: `${p.name} (${p.role})` }));
  const options = control.options ?? control.option_groups.flatMap((group) => group.options);
  return options.map((o) => ({ value: o.value, label: o.text.text }));
}

const menu = (control, held) => el("select",
  el("option", { value: "" }, control.placeholder?.text ?? "Choose…"),
  choices(control).map(({ value, label }) => el("option", { value, selected: held.includes(value) }, label)),
);

const ticks = (type) => (control, held, key) => el("fieldset",
  choices(control).map(({ value, label }) => el("label", el("input", { type, value, name: key, checked: held.includes(value) }), label)),
);

const textInput = (control, held) => el(control.multiline ? "textarea" : "input", {
  value: held[0] ?? "", placeholder: control.placeholder?.text, maxLength: control.max_length ?? 3000, autocomplete: "off", spellcheck: false,
});

// A picker shows the viewer's own clock.
function picker(_, [held]) {
  const date = new Date(held);
  return el("input", { type: "datetime-local", value: held ? new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "" });
}

const FIELDS = {
  datetimepicker: picker,
  plain_text_input: textInput,
  static_select: menu,
  external_select: searchMenu,
  users_select: menu,
  multi_static_select: ticks("checkbox"),
  multi_users_select: ticks("checkbox"),
  checkboxes: ticks("checkbox"),
  radio_buttons: ticks("radio"),
};

// entry returns what a field holds, with several choices one to a line.
export function entry(field) {
  if (field.type === "datetime-local" && field.value) return new Date(field.value).toISOString();
  return field.picked ?? field.value ?? [...field.querySelectorAll(":checked")].map((tick) => tick.value).join("\n");
}

function control(block, c, surface) {
  const key = `${block.block_id}/${c.action_id}`;
  if (c.type === "button") return button(c, key, surface);
  const field = FIELDS[c.type](c, surface.values?.[key] ?? [], key);
  Object.assign(field.dataset, { key, control: c.action_id });
  field.ariaLabel = block.label?.text ?? c.placeholder?.text;
  if (block.type !== "input" || block.dispatch_action) sendOnChoice(field, () => surface.use("select", key, entry(field)));
  return field;
}

// A closed menu changes with each arrow key, so from the keyboard it waits for Enter.
function sendOnChoice(field, send) {
  let browsing = false;
  field.onpointerdown = () => (browsing = false);
  field.onchange = () => browsing || send();
  if (field.tagName !== "SELECT") return;
  field.onkeydown = (event) => {
    browsing = !["Enter", " "].includes(event.key) && !event.altKey;
    if (event.key !== "Enter" || !field.value) return;
    event.preventDefault();
    send();
  };
}

function input(block, surface) {
  const field = control(block, block.element, surface);
  const id = `field-${block.block_id}`;
  Object.assign(field, { id, required: !block.optional });
  field.setAttribute("aria-describedby", `${id}-notes`);
  return el("div.field", { "data-block": block.block_id },
    el("label", { htmlFor: id }, block.label.text, block.optional && el("span.aside", " (optional)")),
    field.popup ? el("div.search", field, field.popup) : field,
    el("div", { id: `${id}-notes` }, el("p.fault", { role: "alert" }), block.hint && el("p.aside", block.hint.text)),
  );
}

const BLOCKS = {
  header: (b) => el("h3", b.text.text),
  divider: () => el("hr"),
  context: (b) => el("p.aside", b.elements.map((text) => text.text).join(" ")),
  rich_text: (b) => el("div.rich", b.elements.map(richText)),
  actions: (b, surface) => el("div.actions", b.elements.map((c) => control(b, c, surface))),
  input,
};

export const drawBlock = (block, surface) => (BLOCKS[block.type] ?? unsupported)(block, surface);

// blockItems is for sync. As in Slack, an input keeps what it holds while its ids stay.
export const blockItems = (view, surface) => view.blocks.map((block, i) => ({
  key: `${view.id}/${block.type === "input" ? block.block_id : i}`,
  from: block.type === "input" ? [block.element.action_id, block.element.options] : block,
  draw: () => drawBlock(block, surface),
}));
