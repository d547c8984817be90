// Small helpers for the document.

export const $ = (id) => document.getElementById(id);

/** Leaves equal text alone, or a screen reader would say it again on every frame. */
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

/** Sets numbers for the style sheet: `{x: 0.5}` becomes `--x: 0.5`. */
export function style(element, numbers) {
  for (const [name, value] of Object.entries(numbers)) element.style.setProperty(`--${name}`, value);
}
