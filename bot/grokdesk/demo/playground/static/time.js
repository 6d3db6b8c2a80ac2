// Times as Slack shows them: in the reader's zone, here on the clock that can be skipped.

import { state } from "./state.js";

const DAY = 86400;
const NEAR = { "-1": "yesterday", 0: "today", 1: "tomorrow" };

export const now = () => Date.now() / 1000 + state.view.seconds_ahead;

const format = (seconds, options, locale = []) =>
  new Date(seconds * 1000).toLocaleString(locale, { ...options, timeZone: state.view.zone });

/** "2027-01-04T09:00", as a datetime-local input holds it. */
export const wallClock = (seconds) =>
  format(seconds, { dateStyle: "short", timeStyle: "short" }, "sv").replace(" ", "T");

export function fromWallClock(text) {
  const asUtc = (wall) => Date.parse(`${wall}Z`) / 1000;
  const corrected = (guess) => guess + asUtc(text) - asUtc(wallClock(guess));
  return corrected(corrected(asUtc(text))); // twice, in case the first guess crosses a clock change
}

const day = (seconds) => Date.parse(wallClock(seconds).slice(0, 10)) / 1000 / DAY;

/** Fill in the tokens of Slack's <!date>, such as "{date_short_pretty} at {time}". */
export function dated(seconds, template) {
  const tokens = {
    date_num: wallClock(seconds).slice(0, 10),
    date: format(seconds, { dateStyle: "long" }),
    date_short: format(seconds, { dateStyle: "medium" }),
    date_long: format(seconds, { dateStyle: "full" }),
    time: format(seconds, { timeStyle: "short" }),
    time_secs: format(seconds, { timeStyle: "medium" }),
  };
  const near = NEAR[day(seconds) - day(now())];
  return template.replace(
    /\{(\w+?)(_pretty)?\}/g,
    (whole, name, pretty) => (pretty && near) || (tokens[name] ?? whole),
  );
}

export function posted(seconds) {
  const needsDate = state.view.seconds_ahead || day(seconds) !== day(now());
  return dated(seconds, needsDate ? "{date_short} at {time}" : "{time}");
}

export const clock = () =>
  `${format(now(), { weekday: "short", hour: "numeric", minute: "2-digit" })}, ` +
  `${state.view.zone.split("/").at(-1).replace("_", " ")} time`;
