// From text to text: split into sentences, tokenise, search greedily, and join.
const BUSY = 50; // milliseconds of work after which the page may answer the keyboard
const ABBREVIATION = /(^|[\s.])(\p{L}|\d\d?|[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3})\.\s*$/u; // "J.", "3.", "Mrs."
const LOOKED_BACK = 12; // characters, more than any such abbreviation has

export function sentences(line, language) {
  let regular = line.replace(new RegExp(language.stops, "gu"), stop => "。".repeat(stop.length));
  // Lower case after a full stop says that the sentence goes on, but only in a text that has capitals.
  if (!/\p{Lu}/u.test(line)) regular = regular.replace(/(?<=\. )\p{Ll}/gu, letter => "A".repeat(letter.length));
  const isInside = index =>
    /[!-~]/.test(regular[index - 1]) || ABBREVIATION.test(line.slice(Math.max(0, index - LOOKED_BACK), index));
  const starts = [...new Intl.Segmenter("en", { granularity: "sentence" }).segment(regular)]
    .map(({ index }) => index)
    .filter(index => !index || !isInside(index));
  return starts.map((start, number) => line.slice(start, starts[number + 1]).trim()).filter(Boolean);
}

// At the space nearest to the middle, if there is one.
function halves(text) {
  const characters = [...text], middle = characters.length >> 1;
  const spaces = [characters.lastIndexOf(" ", middle), characters.indexOf(" ", middle)].filter(place => place > 0);
  const cut = spaces.sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle))[0] ?? middle;
  return [characters.slice(0, cut), characters.slice(cut)].map(half => half.join("").trim());
}

export async function loadTranslator(settings, blobs) {
  const ort = await import(settings.files.runtime.url);
  const { Tokenizer } = await import(settings.files.tokenizers.url);
  Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: await blobs.wasm.arrayBuffer() });
  const encoder = await ort.InferenceSession.create(await blobs.encoder.arrayBuffer());
  const decoder = await ort.InferenceSession.create(await blobs.decoder.arrayBuffer());
  const generation = JSON.parse(await blobs.generation.text());
  // Without added tokens, a text that spells "</s>" is only text.
  const tokenizer = new Tokenizer({ ...JSON.parse(await blobs.tokenizer.text()), added_tokens: [] }, {});
  tokenizer.model.fuse_unk = false;
  const end = generation.eos_token_id, remembered = new Map();
  const tensor = ids => new ort.Tensor("int64", BigInt64Array.from(ids, BigInt), [1, ids.length]);
  let rested = performance.now();

  // With a unigram model, the library spells no unknown character in bytes, and may take a text for a piece like "<s>".
  function encode(text) {
    const idOf = piece => tokenizer.token_to_id(piece);
    const hex = byte => byte.toString(16).toUpperCase().padStart(2, "0");
    const inBytes = piece => [...new TextEncoder().encode(piece)].map(byte => idOf(`<0x${hex(byte)}>`));
    const pieces = tokenizer.tokenize(text);
    if (tokenizer.model.byte_fallback) return pieces.map(idOf);
    return pieces
      .flatMap(piece => (/^(<.+>|>>.+<<)$/.test(piece) ? [...piece] : piece))
      .flatMap(piece => idOf(piece) ?? (idOf("<0x00>") ? inBytes(piece) : idOf("<unk>"))); // OPUS-MT has no bytes
  }

  async function search(source, signal) {
    const mask = tensor(source.map(() => 1));
    const { last_hidden_state } = await encoder.run({ input_ids: tensor(source), attention_mask: mask });
    const inputs = { encoder_hidden_states: last_hidden_state, encoder_attention_mask: mask };
    const caches = decoder.inputMetadata.filter(({ name }) => name.startsWith("past"));
    for (const { name, shape } of caches) inputs[name] = new ort.Tensor("float32", [], [1, shape[1], 0, shape[3]]);
    // Twice the usual length, with room for a short source's, ends a loop.
    const cap = Math.min(settings.max_length, 2 * settings.length_ratio * source.length + 10);
    const written = [];
    while (written.length < cap) {
      if (performance.now() - rested > BUSY) {
        await new Promise(resume => setTimeout(resume));
        rested = performance.now();
      }
      signal.throwIfAborted();
      inputs.input_ids = tensor([written.at(-1) ?? generation.decoder_start_token_id]);
      const outputs = await decoder.run(inputs);
      for (const { name } of caches) inputs[name] = outputs[name.replace("past_key_values", "present")];
      const logits = outputs.logits.data;
      for (const id of [...generation.suppress_tokens, ...(written.length ? [] : [end])]) logits[id] = -Infinity;
      let best = 0;
      for (let id = 1; id < logits.length; id++) if (logits[id] > logits[best]) best = id;
      if (best === end) break;
      written.push(best);
    }
    return tokenizer.decode(written, { clean_up_tokenization_spaces: false });
  }

  async function joined(parts, direction, signal) {
    const translations = [];
    for (const part of parts) translations.push(await translateSentence(part, direction, signal));
    return translations.join(direction.target.separator);
  }

  async function translateSentence(text, direction, signal) {
    if (!/\p{L}/u.test(text)) return text;
    const source = [...direction.tags, ...encode(text), end], key = source.join();
    if (source.length > settings.longest_source && [...text].length > 1) return joined(halves(text), direction, signal);
    if (!remembered.has(key)) remembered.set(key, await search(source, signal));
    return remembered.get(key);
  }

  async function translate(text, direction, signal) {
    const lines = [];
    for (const line of text.split("\n"))
      lines.push(await joined(sentences(line.replace(/[ \t]+/g, " "), direction.source), direction, signal));
    return lines.join("\n");
  }

  return { encode, translate };
}
