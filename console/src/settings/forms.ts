export const textOf = (form: FormData, name: string) => String(form.get(name) ?? "").trim();

/** The entries of a field that takes several, apart by `separator`. */
export const listOf = (text: string, separator: RegExp) =>
  text.split(separator).flatMap((entry) => entry.trim() || []);

/** Never trimmed. */
export const passwordOf = (form: FormData, name = "password") => String(form.get(name) ?? "");
