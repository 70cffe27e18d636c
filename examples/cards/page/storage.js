// What the browser keeps. If site storage is blocked, the tab's history still lasts through a reload.

/**
 * @param {string} name
 * @param {unknown} value
 */
export function remember(name, value) {
  try {
    localStorage.setItem(name, JSON.stringify(value));
  } catch {
    history.replaceState({ ...history.state, [name]: value }, "");
  }
}

/** @param {string} name */
export function recall(name) {
  try {
    return history.state?.[name] ?? JSON.parse(localStorage.getItem(name) ?? "null");
  } catch {
    return null;
  }
}
