// Elements are built, never parsed from markup, so users' text can only ever be text.

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button.quiet", {href}, "text")`. Options are DOM properties, or attributes if none can be set; `vars` sets CSS variables. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { vars = {}, ...properties } = children.shift();
    for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
    for (const [name, value] of Object.entries(properties)) {
      if (name.includes("-") || name === "list") element.setAttribute(name, value);
      else element[name] = value;
    }
  }
  element.append(...nodes(children));
  return element;
}

/** Replace an element's content. The keyboard's focus goes to the control of the same label, or stays in the element. */
export function fill(element, ...children) {
  const label = (control) => control.ariaLabel ?? control.textContent;
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...nodes(children));
  if (!focused) return;
  const twins = focused.isConnected ? [focused] : [...element.querySelectorAll(focused.localName)];
  const target = twins.find((each) => label(each) === label(focused)) ?? Object.assign(element, { tabIndex: -1 });
  target.focus({ preventScroll: true });
}

let ids = 0;
export const newId = () => `id${++ids}`;
