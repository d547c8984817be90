// What the browser keeps.

/** JSON values by name. Where the browser forbids storage, they last as long as the page. */
export class Store {
  #area;
  #prefix;
  #unsaved = new Map();

  /** `area` is "localStorage" or "sessionStorage", or null to store nothing. */
  constructor(area, prefix) {
    this.#area = area;
    this.#prefix = `${prefix}.`;
  }

  get(name) {
    if (this.#unsaved.has(name)) return this.#unsaved.get(name);
    try {
      return JSON.parse(window[this.#area].getItem(this.#prefix + name));
    } catch {
      return null;
    }
  }

  set(name, value) {
    try {
      if (value === null) window[this.#area].removeItem(this.#prefix + name);
      else window[this.#area].setItem(this.#prefix + name, JSON.stringify(value));
      this.#unsaved.delete(name);
    } catch {
      this.#unsaved.set(name, value);
    }
  }

  /** Calls `changed` when another tab writes here. */
  watch(changed, signal) {
    addEventListener("storage", ({ key }) => (key?.startsWith(this.#prefix) ?? true) && changed(), {
      signal,
    });
  }
}

/**
 * A calibration for each model, as `{version, calibration, screenPx, errorDeg}`. A record without
 * a version is of version 1.
 */
export class Calibrations extends Store {
  constructor(storageKey = "gazeline.calibration") {
    super(storageKey === null ? null : "localStorage", storageKey);
  }

  get(model) {
    const record = super.get(model);
    return typeof record?.calibration === "string" ? record : null;
  }

  set(model, record) {
    super.set(model, record && { ...record, version: 1 });
  }

  /** What `gazeline predict --calibration` reads, once it is saved as JSON. */
  export(model) {
    const record = this.get(model);
    if (!record) return null;
    const { calibration, screenPx, errorDeg } = record;
    return { version: 1, calibration, model, screen_px: screenPx, error_deg: errorDeg };
  }
}

/** `{model, record}` from an export, a report or a bare string, or null if `text` holds none. */
export function parseCalibration(text) {
  const calibration = /gc\d+_[\w-]+/.exec(text)?.[0];
  if (!calibration) return null;
  let file = {};
  try {
    file = JSON.parse(text);
  } catch {
    // The string is all that is needed.
  }
  const errorDeg = Number.isFinite(file.error_deg) ? file.error_deg : null;
  return { model: file.model, record: { calibration, screenPx: file.screen_px ?? null, errorDeg } };
}
