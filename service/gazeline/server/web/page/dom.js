// Small helpers for the document.

import { setText } from "../lib/elements.js";

export const $ = (id) => document.getElementById(id);

export const write = (id, text) => setText($(id), text);
