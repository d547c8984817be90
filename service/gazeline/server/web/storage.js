// What the browser keeps: a calibration for each model, and the key until the tab closes.

const unsaved = new Map();

/** Where the browser forbids storage, values last as long as the page. */
function shelf(area, prefix) {
  return {
    get(name) {
      if (unsaved.has(prefix + name)) return unsaved.get(prefix + name);
      try {
        return JSON.parse(window[area].getItem(prefix + name));
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        if (value === null) window[area].removeItem(prefix + name);
        else window[area].setItem(prefix + name, JSON.stringify(value));
        unsaved.delete(prefix + name);
      } catch {
        unsaved.set(prefix + name, value);
      }
    },
  };
}

export const calibrations = shelf("localStorage", "gazeline.calibration.");
export const secrets = shelf("sessionStorage", "gazeline.");
