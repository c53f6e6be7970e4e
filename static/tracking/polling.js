// Asks the server for news again and again, while the page is in sight.
const EVERY_MS = 2000;
const SLOWEST_MS = 10_000;
const PATIENCE_MS = 20_000;
const ENDINGS = {
  0: "You are signed out. Reload the page to sign in.",
  403: "You may no longer see where devices are. Ask one of the site’s admins.",
  404: "This site is gone, or you are no longer one of its members.",
};

// Returns a function that asks at once, and drops any answer to an earlier question.
export function poll(address, { onAnswer, onOffline, onEnd }) {
  let [timer, asking, wait, ended] = [0, null, EVERY_MS, false];

  async function ask() {
    clearTimeout(timer);
    asking?.abort();
    if (ended || document.hidden) return;
    const { signal } = (asking = new AbortController());
    let answer;
    try {
      // A redirect leads to signing in, and shows here as status 0.
      const response = await fetch(address(), { redirect: "manual", signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
      ended = response.status in ENDINGS;
      if (ended) return onEnd(ENDINGS[response.status]);
      if (response.ok) answer = await response.json();
    } catch {
      // Without an answer, the page is offline.
    }
    if (signal.aborted) return;
    wait = answer ? EVERY_MS : Math.min(1.5 * wait, SLOWEST_MS);
    timer = setTimeout(ask, wait);
    if (answer) onAnswer(answer);
    else onOffline();
  }

  document.addEventListener("visibilitychange", ask);
  addEventListener("online", ask);
  ask();
  return ask;
}
