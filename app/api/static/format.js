// Numbers and times in words.

const numbers = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format(value));
};

export const whole = numbers({ maximumFractionDigits: 0 });
export const brief = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const plain = numbers({ maximumFractionDigits: 2 });
export const tenths = numbers({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const money = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const metric = numbers({ minimumFractionDigits: 3, maximumFractionDigits: 3 });
export const figure = numbers({ maximumSignificantDigits: 4 });
const rough = numbers({ maximumSignificantDigits: 2 });
export const percent = numbers({ style: "percent" });
export const rate = numbers({ style: "percent", minimumFractionDigits: 1 });
const signed = numbers({ style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1 });
export const change = (share) => signed(share).replace("-", "−");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const milliseconds = (value) => (value == null ? "–" : `${rough(value)} ms`);
export const seconds = (value) =>
  value < 1 ? milliseconds(value * 1000) : value < 120 ? `${rough(value)} s` : `${whole(value / 60)} min`;
export const listed = (texts) => new Intl.ListFormat("en-GB").format(texts);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const day = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const dayOfYear = (time) =>
  new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

export function relative(time) {
  const ahead = (new Date(time) - Date.now()) / 1000;
  const [unit, length] =
    [
      ["day", 86400],
      ["hour", 3600],
      ["minute", 60],
    ].find(([, each]) => Math.abs(ahead) >= each) ?? [];
  if (!unit) return ahead > 5 ? "within a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(ahead / length), unit);
}
