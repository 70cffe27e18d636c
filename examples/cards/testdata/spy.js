// The browser tests put this into the page, ahead of its own scripts.

/** What no page should do: throw, or breach its content policy. */
window.faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => faults.push(`${event.violatedDirective} ${event.blockedURI}`));

window.all = (selector) => [...document.querySelectorAll(selector)];

/** What the elements of a selector show, or which cards they are. */
window.shown = (selector) => all(selector).filter((e) => e.checkVisibility()).map((e) => e.dataset.card ?? e.innerText).join(" ");

/** Each problem that the page has told of, however briefly. */
window.problems = [];
new MutationObserver(() => {
  const text = document.getElementById("problem")?.textContent;
  if (text && text !== problems.at(-1)) problems.push(text);
}).observe(document, { subtree: true, childList: true });

window.settle = () => document.getAnimations().forEach((animation) => animation.finish());

/** Lists what is wrong with the elements of some selectors: missing, out of the window, or under another of them. */
window.misplaced = (selectors) => {
  settle();
  const wrong = selectors.filter((selector) => !all(selector).some((e) => e.checkVisibility())).map((selector) => `${selector} is not shown`);
  const boxes = selectors.flatMap((selector) => all(selector).map((e) => [selector, e.getBoundingClientRect()]));
  for (const [selector, a] of boxes) {
    if (a.left < 0 || a.top < 0 || a.right > innerWidth || a.bottom > innerHeight) wrong.push(`${selector} is out of the window`);
    for (const [other, b] of boxes) {
      if (selector < other && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom) wrong.push(`${selector} overlaps ${other}`);
    }
  }
  const { scrollWidth, scrollHeight } = document.documentElement;
  if (scrollWidth > innerWidth || scrollHeight > innerHeight) wrong.push("the page scrolls");
  return wrong;
};
