// The dialog that a button opens, and the boxes that people write in.

import { ask } from "./desk.js";
import { $, button, el } from "./dom.js";

function control({ kind, required, longest, initial }, names) {
  if (kind !== "person") {
    return el(kind === "line" ? "input" : "textarea", { required, maxLength: longest, value: initial, dir: "auto" });
  }
  const people = Object.entries(names).map(([value, name]) => el("option", { value }, name));
  return el("select", { required }, el("option", { value: "" }, "Choose someone"), people);
}

/** `toRequest` turns the answers and the picked people into what is sent. */
export function openForm(form, names, toRequest) {
  const dialog = $("#form");
  const problem = el("p.problem", { role: "alert" });
  const controls = form.fields.map((field) => control(field, names));
  const submit = el("button.primary", {}, form.submit);

  async function onsubmit(event) {
    event.preventDefault();
    const [answers, picked] = [{}, {}];
    form.fields.forEach(({ name, kind }, place) => {
      if (kind !== "person") answers[name] = controls[place].value;
      else if (controls[place].value) picked[name] = controls[place].value;
    });
    submit.disabled = true;
    if (await ask(toRequest(answers, picked), (words) => (problem.textContent = words))) dialog.close();
    submit.disabled = false;
  }

  dialog.replaceChildren(
    el("form", { onsubmit },
      el("h2", { id: "form-title" }, form.title),
      form.fields.map((field, place) => el("label", {}, field.label, controls[place])),
      problem,
      el("div.buttons", {}, submit, button("plain", "Cancel", () => dialog.close()))),
  );
  dialog.showModal();
}

/** Enter sends, and Shift+Enter breaks the line. Words that `send` did not deliver are put back. */
export function compose(form, send) {
  const box = form.elements.text;
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const text = box.value;
    box.value = "";
    if (!(await send(text))) box.value = text + box.value;
  };
  return form;
}
