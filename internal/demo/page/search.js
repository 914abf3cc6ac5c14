// A menu that asks the bot for its options as one types. Its field holds the
// chosen value in `picked`, and the list to draw beside it in `popup`.
import { el, toast } from "./dom.js";
import { looking } from "./store.js";

const PAUSE = 150; // milliseconds without a key, after which a search starts

async function search(control, text) {
  const response = await fetch(`/demo/${looking.person}/search`, { method: "POST", body: JSON.stringify({ control, text }) });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).option_groups;
}

export function searchMenu(control, [held = ""], key) {
  const popup = el("div.options", { id: `options-${key}`, role: "listbox", ariaLabel: "Results", hidden: true, tabIndex: -1 });
  const field = el("input", {
    role: "combobox", value: held, placeholder: control.placeholder.text, autocomplete: "off", spellcheck: false,
    ariaExpanded: "false", ariaAutoComplete: "list", "aria-controls": popup.id, picked: held, popup,
  });
  let pickedText = held;
  let rows = [];
  let current = -1;
  let latest = 0; // an answer counts only if nothing has happened since its question

  function highlight(index) {
    current = index;
    rows.forEach((row, i) => (row.ariaSelected = String(i === index)));
    field.setAttribute("aria-activedescendant", rows[index]?.id ?? "");
    rows[index]?.scrollIntoView({ block: "nearest" });
  }

  function show(groups) {
    const row = (option) => el("div", { role: "option", onclick: () => pick(option) },
      option.text.text, option.description && el("p.aside", option.description.text));
    popup.replaceChildren(...groups.map(({ label, options }) =>
      el("div", { role: "group", ariaLabel: label.text }, el("p.aside", { ariaHidden: "true" }, label.text), options.map(row))));
    rows = [...popup.querySelectorAll("[role=option]")];
    rows.forEach((row, i) => Object.assign(row, { id: `${popup.id}-${i}`, onmousemove: () => highlight(i) }));
    popup.hidden = !rows.length;
    field.ariaExpanded = String(!popup.hidden);
    popup.scrollIntoView({ block: "nearest" });
    highlight(0);
  }

  function close() {
    latest++;
    field.value = pickedText;
    show([]);
  }

  function pick(option) {
    [field.picked, pickedText] = [option?.value ?? "", option?.text.text ?? ""];
    close();
  }

  field.oninput = async () => {
    if (!field.value) return pick(null);
    const mine = ++latest;
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    try {
      const groups = mine === latest && (await search(key, field.value));
      if (mine === latest) show(groups);
    } catch (error) {
      if (mine === latest) toast(error.message);
    }
  };
  field.onkeydown = (event) => {
    if (popup.hidden && field.value === pickedText) return; // the keys are the form's
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) highlight((current + step + rows.length) % rows.length);
    else if (event.key === "Enter") rows[current]?.click();
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  field.onfocus = () => field.select();
  field.onblur = close;
  popup.onmousedown = (event) => event.preventDefault(); // the focus stays in the field
  return field;
}
