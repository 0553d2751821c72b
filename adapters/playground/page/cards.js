// How a message, a letter and a turn look.

import { ask } from "./desk.js";
import { button, el } from "./dom.js";
import { openForm } from "./forms.js";

const OUTSIDE = { target: "_blank", rel: "noopener noreferrer" };
const AUTO = { dir: "auto" };

function markdown(html) {
  // The server made this from Markdown, with all HTML in it escaped.
  const element = el("div.markdown", { ...AUTO, innerHTML: html });
  for (const link of element.querySelectorAll("a")) Object.assign(link, OUTSIDE);
  return element;
}

function file({ id, name, image }) {
  const href = `/files/${id}`;
  return el("a.file", { href, download: name }, image && el("img", { src: href, alt: "" }), name);
}

function buttons(message, by, names) {
  const press = ({ id }) => async (click) => {
    // By the second click of a double click, another button may have taken this one's place.
    if (click.detail > 1) return;
    const request = { do: "press", by, message: message.id, button: id };
    const form = (await ask(request))?.form;
    if (form) openForm(form, names, (answers, picked) => ({ ...request, answers, picked }));
  };
  return el("div.buttons", {}, message.buttons.map((one) => button(one.style, one.label, press(one))));
}

function ownTools({ id, text }) {
  const field = { name: "text", label: "Message", kind: "paragraph", required: true, longest: 1e6, initial: text };
  const form = { title: "Edit message", submit: "Save", fields: [field] };
  const rewrite = (answers) => ({ do: "rewrite", message: id, text: answers.text });
  return el("span.tools", {},
    button("link", "Edit", () => openForm(form, {}, rewrite)),
    button("link", "Delete", () => ask({ do: "delete", message: id })));
}

function byline(message, names) {
  const time = new Date(message.sent).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  return el("header", {},
    el("strong", {}, message.by ? names[message.by] : "helpkin"),
    message.badge && el("span.badge", {}, message.badge),
    el("time", { dateTime: message.sent }, time),
    message.by && message.edited && el("span", {}, "edited"),
    message.seen && el("span", {}, "seen"),
    message.onlyFor && el("span", {}, `only ${names[message.onlyFor]} sees this`),
    message.by && ownTools(message));
}

/** Its buttons are pressed as the person `by`. */
export function messageCard(message, by, names) {
  const { mentions, title, text, html, facts, quotes, links, files, footer } = message;
  const kind = message.by ? "said" : title || facts.length ? "card" : "reply";
  return el(`article.message.${kind}`, {},
    byline(message, names),
    el("div.body", {},
      mentions.length && el("p.mentions", {}, mentions.map(({ name }) => `@${name}`).join(" ")),
      title && el("h3", AUTO, title),
      text && el("p", AUTO, text),
      html && markdown(html),
      facts.length && el("dl", {}, facts.flatMap(([label, value]) => [el("dt", {}, label), el("dd", AUTO, value)])),
      quotes.map(([label, words]) => el("figure", {}, el("figcaption", {}, label), el("blockquote", AUTO, words))),
      links.map(({ label, url }) => el("p", {}, el("a", { href: url, ...OUTSIDE }, label))),
      files.map(file),
      footer && footer !== `→ ${message.pressed}` && el("footer", AUTO, footer),
      message.buttons.length && buttons(message, by, names)),
    message.pressed && el("p.pressed", {}, el("span", {}, "Pressed "), message.pressed));
}

export function letterCard({ to, subject, body }) {
  return el("article.letter", {}, el("header", {}, `To ${to}`), el("h3", AUTO, subject), el("p", AUTO, body));
}

export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);
export const dollars = (cost) => `$${Number(cost).toFixed(Number(cost) ? 4 : 2)}`;

export function turnCard({ agent, handoffs, trace, milliseconds, cost }, number) {
  const path = handoffs.length ? [handoffs[0].split("->")[0], ...handoffs.map((hop) => hop.split("->")[1])] : [agent];
  // Where a model, the router or guided mode answers, the line says for which agent.
  const label = ({ type, name, agent }) => (name === type ? agent : type === "model" ? `${agent} · ${name}` : name);
  const span = ({ type, detail, milliseconds, ...rest }) =>
    el("li", {},
      el(`span.kind.${type}`, {}, type),
      el("span.name", {}, label({ type, ...rest }).replace("->", " → "), detail && el("small", { title: detail }, detail)),
      milliseconds > 0 && el("span.figure", {}, duration(milliseconds)));
  return el("article.turn", {},
    el("header", {},
      el("h3", {}, `Turn ${number}`),
      el("span.badge", {}, path.join(" → ")),
      el("span.figure", {}, `${duration(milliseconds)} · ${dollars(cost)}`)),
    el("ol", {}, trace.map(span)));
}
