import { FileCheck, Upload, X } from "lucide-react";
import { useRef, useState } from "react";
import type { Setting } from "../api/systems";
import { Advice, Button, Field, IconButton, Input } from "../kit";
import { type Editing, isVariable, textAt, valueAt, withText } from "./document";
import css from "./Forms.module.css";

const pemMark = "-----BEGIN ";
const largestFile = 512 * 1024;

/** A certificate opens with two nested sequences. Keys and key stores have a number second. */
const isDerCertificate = (bytes: Uint8Array) =>
  bytes[0] === 0x30 && bytes[1] === 0x82 && bytes[4] === 0x30;

async function pemOf(file: File, holds: Setting["holds"]): Promise<string> {
  if (file.size > largestFile) throw new Error(`${file.name} is larger than 512 KiB.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const text = new TextDecoder().decode(bytes);
  if (text.includes(pemMark)) return text;
  if (holds === "certificate" && isDerCertificate(bytes)) {
    const encoded = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    const lines = encoded.replace(/.{1,64}/g, "$&\n");
    return `${pemMark}CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
  }
  throw new Error(
    `${file.name} is not in PEM form. Convert it with openssl, or give its path on the hub.`,
  );
}

/** A certificate or a key: uploaded, or named by its path on the hub's machine. */
export function FileField(props: Editing & { setting: Setting; path: string[] }) {
  const { setting, path, document, onChange } = props;
  const picker = useRef<HTMLInputElement>(null);
  const [name, setName] = useState<string>();
  const [error, setError] = useState<string>();
  const text = textAt(document, path) ?? "";
  const isUploaded = text.includes(pemMark) || isVariable(valueAt(document, path));

  function set(value: string, fileName?: string) {
    setError(undefined);
    setName(fileName);
    onChange(withText(document, path, value));
  }

  function take(input: HTMLInputElement) {
    const file = input.files?.[0];
    if (!file) return;
    pemOf(file, setting.holds)
      .then((pem) => set(pem, file.name))
      .catch((failure: Error) => setError(failure.message))
      .finally(() => {
        input.value = "";
      });
  }

  return (
    <Field label={setting.label} hint={<Advice>{setting.help}</Advice>} error={error}>
      {(control) => (
        <div className={css.file}>
          {isUploaded && <FileCheck />}
          <Input
            {...control}
            readOnly={isUploaded}
            placeholder="Or its path on the hub"
            value={isUploaded ? (name ?? "Uploaded") : text}
            onChange={({ target }) => set(target.value)}
          />
          {isUploaded ? (
            <IconButton label={`Remove ${setting.label}`} icon={X} onClick={() => set("")} />
          ) : (
            <Button
              icon={Upload}
              aria-label={`Upload ${setting.label}`}
              onClick={() => picker.current?.click()}
            >
              Upload
            </Button>
          )}
          <input ref={picker} type="file" hidden onChange={({ target }) => take(target)} />
        </div>
      )}
    </Field>
  );
}
