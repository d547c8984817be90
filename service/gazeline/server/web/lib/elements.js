// Builds elements without markup or style attributes, which a host page's policy may forbid.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Sets numbers for a style sheet: `{x: 0.5}` becomes `--x: 0.5`. */
export function style(target, numbers) {
  for (const [name, value] of Object.entries(numbers)) target.style.setProperty(`--${name}`, value);
  return target;
}

/** Leaves equal text alone, or a screen reader would say it again on every frame. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
