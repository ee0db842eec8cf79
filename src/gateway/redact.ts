import { mapStrings } from "../core/messages.ts";

/** Shapes that are secrets and little else. A match keeps its turn out of training, so false alarms cost data. */
const SECRETS = new RegExp(
  [
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w+/=\s\\:,]|-(?!-))*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?/,
    /(?:AKIA|ASIA)[0-9A-Z]{16}\b/,
    /(?<=aws_secret_access_key\W{1,6}|AWS_SECRET_ACCESS_KEY\W{1,6})[A-Za-z0-9/+]{40}/,
    /gh[pousr]_\w{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}/,
    /sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}/,
    /xox[abprs]-[\w-]{10,}|AIza[\w-]{35}|(?:hf|npm|kr)_[A-Za-z0-9]{30,}/,
    /eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/,
  ]
    // Not in the middle of a word, unless that is the escaped line break of a tool call's JSON.
    .map(({ source }) => `(?:(?<![\\w-])|(?<=\\\\[nt]))(?:${source})`)
    .concat(/(?<=:\/\/[^\s:/@"]{0,64}:)[^\s/@"$<{]{4,128}(?=@)/.source)
    .join("|"),
  "g",
);

export function redactText(text: string): string {
  return text.replace(SECRETS, "[redacted]");
}

export function redact<T>(data: T): { data: T; redacted: boolean } {
  let redacted = false;
  const clean = mapStrings(data, (text) => {
    const cleaned = redactText(text);
    redacted ||= cleaned !== text;
    return cleaned;
  });
  return { data: clean, redacted };
}
