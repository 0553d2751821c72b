// The four panes. The server sends all that there is to see, and this picks what each one shows.

import { dollars, duration, letterCard, messageCard, turnCard } from "./cards.js";
import { ask, encoded, warn, watch } from "./desk.js";
import { $, button, el, sync } from "./dom.js";
import { compose } from "./forms.js";

const MODES = {
  claude: ["Claude is answering", ""],
  guided: ["Guided mode", "No language model. Set ANTHROPIC_API_KEY to talk to Claude."],
  fallback: ["Guided mode", "Claude cannot answer now. The staff channel says why."],
};

let state;
const chosen = { customer: null, channel: null };

const customer = () => state.customers.find(({ id }) => id === chosen.customer) ?? state.customers[0];
const conversation = () =>
  customer().conversations.find(({ channel }) => channel === chosen.channel) ?? customer().conversations.at(-1);
const say = (text, files = []) => ask({ do: "write", by: customer().id, channel: conversation().channel, text, files });
const item = (message, by) => ({ key: message.id, data: message, build: () => messageCard(message, by, state.names) });

function choose(customerId, channel = null) {
  Object.assign(chosen, { customer: customerId, channel });
  draw();
}

function fill(pane, items) {
  const log = $(`#${pane} .log`);
  const focused = log.contains(document.activeElement) && document.activeElement;
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const news = sync(log, items);
  if (news || following) log.scrollTop = log.scrollHeight;
  if (news && pane !== "trace" && document.body.dataset.pane !== pane) $(`#tabs [data-pane=${pane}]`).classList.add("news");
  // A pressed button often goes away, and the keyboard would start again from the top of the page.
  // On a touch screen, focus in the box would raise the keyboard over the answer.
  const next = (matchMedia("(pointer: coarse)").matches ? null : $(`#${pane} > .composer textarea`)) ?? log;
  if (focused && !focused.isConnected) next.focus({ preventScroll: true });
}

function welcome({ id, about, openers }) {
  return el("div.welcome", {},
    el("h3", {}, `You are ${state.names[id]}`),
    el("p", {}, about),
    openers.map((text) => button("opener", text, () => say(text))));
}

function drawCustomer() {
  const me = customer();
  const mine = (channel) => state.messages.filter((message) => message.channel === channel);
  const messages = mine(conversation().channel).map((message) => item(message, me.id));
  sync($("#people"), state.customers.map(({ id }) => ({
    key: id,
    build: () => button("person", state.names[id].split(" ")[0], () => choose(id)),
    update: (element) => element.setAttribute("aria-pressed", id === me.id),
  })));
  const list = $("#conversations");
  sync(list, me.conversations.map(({ channel }, place) => {
    const label = `${place + 1}. ${mine(channel)[0]?.text.slice(0, 60) || "New conversation"}`;
    return { key: channel, data: label, build: () => el("option", { value: channel }, label) };
  }));
  Object.assign(list, { value: conversation().channel, hidden: me.conversations.length < 2 });
  const hint = () => el("span", {}, "Asked who you are? Send ", button("link", me.email, () => say(me.email)));
  const told = mine(conversation().channel).some(({ text }) => text === me.email);
  sync($("#who"), me.email && messages.length && !told ? [{ key: me.id, build: hint }] : []);
  // Last, since what is above decides how much room there is to scroll in.
  fill("customer", messages.length ? messages : [{ key: me.id, build: () => welcome(me) }]);
}

/** A message at the top of a staff channel or DM, with the talk under it. */
function threadItem(head, under) {
  const send = (text) => ask({ do: "write", by: state.staff, channel: head.channel, thread: head.id, text });
  const box = () => el("textarea", { name: "text", rows: 1, ariaLabel: "Talk under this", placeholder: "Only staff see this" });
  const build = () =>
    el("div.thread", {},
      head.owner && el("p.where", {}, `DM to ${state.names[head.owner] ?? head.owner}`),
      el("div.head"),
      !head.onlyFor && el("details", {},
        el("summary"), el("div.under"), compose(el("form.box", {}, box(), el("button", {}, "Send")), send)));
  function update(element) {
    sync($(".head", element), [item(head, state.staff)]);
    if (head.onlyFor) return;
    const news = sync($(".under", element), under.map((message) => item(message, state.staff)));
    // A transcript may stay folded. Anything short is an answer or a customer's words, and should be seen.
    if (news && under.at(-1).quotes.length < 2 && element.isConnected) $("details", element).open = true;
    $("summary", element).textContent = under.length ? `Thread (${under.length})` : "Start a thread";
  }
  return { key: head.id, build, update };
}

function drawStaff() {
  const messages = state.messages.filter(({ owner }) => !state.customers.some(({ id }) => id === owner));
  const ids = new Set(messages.map(({ id }) => id));
  const heads = messages.filter(({ thread }) => !ids.has(thread));
  fill("staff", heads.map((head) => threadItem(head, messages.filter(({ thread }) => thread === head.id))));
  $("#staff-name").textContent = `You are ${state.names[state.staff]}`;
}

function drawTrace() {
  const { channel, turns } = conversation();
  const total = (name) => turns.reduce((sum, turn) => sum + Number(turn[name]), 0);
  fill("trace", turns.map((turn, place) => ({ key: channel + place, build: () => turnCard(turn, place + 1) })));
  $("#totals").textContent = turns.length ? `${duration(total("milliseconds"))} · ${dollars(total("cost"))} in all` : "";
}

function draw() {
  $("#title").textContent = state.title;
  $("#customer-heading").textContent = $("#tabs button").textContent = state.customerWord;
  if ($("#mode").className !== state.mode) {
    $("#mode").className = state.mode;
    [$("#mode strong").textContent, $("#mode span").textContent] = MODES[state.mode];
  }
  drawCustomer();
  drawStaff();
  fill("mail", state.letters.map((letter, key) => ({ key, data: letter, build: () => letterCard(letter) })));
  drawTrace();
}

function showAttached() {
  const names = [...$("#files").files].map(({ name }) => name).join(", ");
  $("#attached").hidden = !names;
  $("#attached").replaceChildren(`Attached: ${names} `, button("link", "Remove", detach));
}

function detach() {
  $("#files").value = "";
  showAttached();
  $("#customer textarea").focus();
}

compose($("#customer .composer"), async (text) => {
  const files = await Promise.all([...$("#files").files].map(encoded)).catch((error) => warn(error.message));
  const sent = files && (text.trim() || files.length) && (await say(text, files));
  if (sent) detach();
  return sent;
});
compose($("#staff .composer"), (text) => text.trim() && ask({ do: "write", by: state.staff, channel: "staff", text }));
$("#attach").onclick = () => $("#files").click();
$("#files").onchange = showAttached;
$("#conversations").onchange = (event) => choose(customer().id, event.target.value);
$("#begin").onclick = async () => {
  const { id } = customer();
  if (await ask({ do: "begin", by: id })) choose(id);
};
for (const tab of $("#tabs").children) {
  tab.onclick = () => {
    document.body.dataset.pane = tab.dataset.pane;
    tab.classList.remove("news");
    for (const other of $("#tabs").children) other.setAttribute("aria-pressed", other === tab);
    const log = $(`#${tab.dataset.pane} .log`);
    log.scrollTop = log.scrollHeight;
  };
}
watch((latest) => {
  state = latest;
  draw();
});
