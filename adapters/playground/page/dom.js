// Building and updating elements. Strings always become text.

export const $ = (selector, within = document) => within.querySelector(selector);

/** `el("p.note", {title: "x"}, "words", child)`. Children that are empty or false are left out. */
export function el(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function button(classes, label, onclick) {
  return el(`button.${classes}`, { type: "button", onclick }, label);
}

const drawn = new WeakMap();

/** Show these items, rebuilding only what changed, so that focus and half-typed words stay. Returns whether any is new. */
export function sync(parent, items) {
  const old = new Map([...parent.children].map((child) => [drawn.get(child).key, child]));
  const wanted = items.map(({ key, data = null, build, update }) => {
    const look = JSON.stringify(data);
    const element = old.has(key) && drawn.get(old.get(key)).look === look ? old.get(key) : build();
    drawn.set(element, { key, look });
    update?.(element);
    return element;
  });
  const kept = new Set(wanted);
  for (const child of old.values()) if (!kept.has(child)) child.remove();
  wanted.forEach((element, place) => {
    if (parent.children[place] !== element) parent.insertBefore(element, parent.children[place] ?? null);
  });
  return items.some(({ key }) => !old.has(key));
}
