// Block Kit's rich text.
import { el } from "./dom.js";
import { person, state } from "./store.js";

export const clock = (date) => date.toLocaleTimeString([], { timeStyle: "medium" });

function day(date) {
  const midnight = (d) => new Date(d).setHours(0, 0, 0, 0);
  const ahead = Math.round((midnight(date) - midnight(Date.now())) / 86_400_000);
  return ["yesterday", "today", "tomorrow"][ahead + 1] ?? date.toLocaleDateString([], { dateStyle: "medium" });
}

// when fills a date's format in the viewer's zone.
function when({ timestamp, format, fallback }) {
  const date = new Date(timestamp * 1000);
  const text = format.replace("{date_short_pretty}", day(date)).replace("{time_secs}", clock(date));
  return el("time", { dateTime: date.toISOString() }, text.includes("{") ? fallback : text);
}

// A link to a message leads to it within this page, and any other leads nowhere.
function link({ url, text = url }) {
  const [, channel, seconds, fraction] = url.match(/\/archives\/(\w+)\/p(\d+)(\d{6})$/) ?? [];
  if (!channel) return el("span.mention", { title: url }, text);
  return el("a.mention", { href: "#", "data-channel": channel, "data-message": `${seconds}.${fraction}` }, text);
}

const SPANS = {
  text: (s) => s.text,
  user: (s) => el("span.mention", "@" + (person(s.user_id)?.handle ?? s.user_id)),
  channel: (s) => el("span.mention", "#" + (state.places.find((c) => c.id === s.channel_id)?.name ?? s.channel_id)),
  link,
  date: when,
};
const STYLES = { code: "code", bold: "strong", italic: "em", strike: "s" };

// unsupported makes plain what the bot sent and this page cannot draw.
export const unsupported = (part) => el("span.unsupported", `[the simulator does not draw ${part.type}]`);

function span(s) {
  const content = (SPANS[s.type] ?? unsupported)(s);
  return Object.keys(s.style ?? {}).reduce((inner, style) => el(STYLES[style], inner), content);
}

const PARTS = { rich_text_section: "p", rich_text_preformatted: "pre", rich_text_quote: "blockquote" };

export function richText(part) {
  if (part.type === "rich_text_list") {
    return el(part.style === "ordered" ? "ol" : "ul", part.elements.map((item) => el("li", item.elements.map(span))));
  }
  return el(PARTS[part.type], (part.elements ?? []).map(span));
}
