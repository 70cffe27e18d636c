package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"github.com/google/uuid"
)

// ToJSON shows state as JSON, from which [FromJSON] gives back the same bytes,
// except that no list is packed. The escapes that it uses are listed in docs/formats.md.
func ToJSON(data []byte) ([]byte, error) { return toJSON(data, false) }

// ToPlainJSON gives a client back the value that it passed to [FromPlainJSON].
// State from a Go type may still need the escapes of [ToJSON].
func ToPlainJSON(data []byte) ([]byte, error) { return toJSON(data, true) }

func toJSON(data []byte, plain bool) ([]byte, error) {
	if err := Valid(data); err != nil {
		return nil, err
	}
	return appendJSON(make([]byte, 0, 2*len(data)), data, plain), nil
}

// JSON returns the value as [ToJSON] writes it, or nil if it is empty.
func (v Value) JSON() []byte { return v.Brief(math.MaxInt) }

// Brief returns the value's JSON, or if that has more than limit bytes, those and "…".
func (v Value) Brief(limit int) []byte {
	if len(v) == 0 {
		return nil
	}
	w := jsonWriter{limit: limit}
	text := w.value(nil, v)
	if len(text) > limit {
		return append(bytes.ToValidUTF8(text[:limit], nil), "…"...)
	}
	return text
}

// WriteJSON writes the value's JSON, or null if it is empty. It holds only a little at a time.
func (v Value) WriteJSON(out io.Writer) error {
	if len(v) == 0 {
		v = Value{cborNull}
	}
	w := jsonWriter{limit: 64 << 10, out: out}
	if rest := w.value(nil, v); w.err == nil {
		_, w.err = out.Write(rest)
	}
	return w.err
}

// jsonWriter turns valid items into JSON. When it has more than limit bytes, it
// passes them on to out, or stops if there is none.
type jsonWriter struct {
	plain   bool
	limit   int
	out     io.Writer
	err     error
	stopped bool
}

// appendJSON appends exactly one valid item.
func appendJSON(buf, item []byte, plain bool) []byte {
	w := jsonWriter{plain: plain, limit: math.MaxInt}
	return w.value(buf, item)
}

// spill is called between two parts of a value.
func (w *jsonWriter) spill(buf []byte) []byte {
	if len(buf) <= w.limit || w.stopped {
		return buf
	}
	if w.out != nil {
		_, w.err = w.out.Write(buf)
		buf = buf[:0]
	}
	w.stopped = w.out == nil || w.err != nil
	return buf
}

// end appends what ends a value, unless that was cut short.
func (w *jsonWriter) end(buf []byte, text string) []byte {
	if w.stopped {
		return buf
	}
	return append(buf, text...)
}

func (w *jsonWriter) value(buf, item []byte) []byte {
	h, body := readHead(item)
	switch {
	case isFloat(item):
		return appendFloatItem(buf, item)
	case item[0] == cborFalse, item[0] == cborTrue:
		return strconv.AppendBool(buf, item[0] == cborTrue)
	case item[0] == cborNull:
		return append(buf, "null"...)
	case !shortestHead(item):
	case h.major == majorUint:
		return strconv.AppendUint(buf, h.arg, 10)
	case h.major == majorNegative && h.arg < math.MaxUint64:
		return strconv.AppendUint(append(buf, '-'), h.arg+1, 10)
	case h.major == majorBytes:
		return w.bytes(buf, body)
	case h.major == majorText && !w.plain && isGUID(body):
		return appendEscape(buf, escapeString, string(body))
	case h.major == majorText:
		return AppendText(buf, body)
	case h.major == majorArray, hasPrefix(item, tablePrefix):
		if l, ok := openList(item); ok {
			return w.list(buf, &l)
		}
	case h.major == majorMap:
		if entries := entriesOf(item); ascending(entries) {
			return w.entries(buf, entries)
		}
	case hasPrefix(item, pointerPrefix):
		return w.end(w.value(append(buf, `{"`+escapePointer+`":`...), body), "}")
	case hasPrefix(item, refPrefix):
		if path, ok := refPath(item); ok && !bytes.Contains(path, []byte(refPrefix)) && spellsBack(path, item) {
			return append(AppendText(append(buf, `{"`+escapeRef+`":`...), []byte(showPath(path))), '}')
		}
	case isID(item):
		return appendGUID(buf, uuid.UUID(item[len(IDPrefix):]))
	case bytes.HasPrefix(item, []byte(numberPrefix)) && majorOf(body) == majorBytes && shortestHead(body):
		if _, digits := readHead(body); isNumber(digits) && w.plain {
			return append(buf, digits...)
		} else if isNumber(digits) {
			return appendEscape(buf, escapeNumber, string(digits))
		}
	}
	return appendEscape(buf, escapeCBOR, hex.EncodeToString(item))
}

func (w *jsonWriter) bytes(buf, data []byte) []byte {
	buf = append(buf, `{"`+escapeBytes+`":"`...)
	for part := range slices.Chunk(data, 3<<10) {
		if buf = w.spill(buf); w.stopped {
			break
		}
		buf = base64.StdEncoding.AppendEncode(buf, part)
	}
	return w.end(buf, `"}`)
}

func (w *jsonWriter) list(buf []byte, l *list) []byte {
	buf = append(buf, '[')
	var item []byte
	for i := range l.count {
		if buf = w.spill(buf); w.stopped {
			break
		}
		item = l.item(item[:0], i)
		buf = w.value(separate(buf, i), item)
	}
	return w.end(buf, "]")
}

// spellsBack reports whether a path, once it is shown, is read as the same item.
func spellsBack(path, item []byte) bool {
	keys, err := parsePath(showPath(path))
	return err == nil && bytes.Equal(appendRef(nil, slices.Concat(keys...)), item)
}

func (w *jsonWriter) entries(buf []byte, entries []entry) []byte {
	opening, before, between, after, closing := "{", "", ":", "", "}"
	if slices.ContainsFunc(entries, func(e entry) bool { return !isName(e.key, w.plain) }) {
		opening, before, between, after, closing = `{"`+escapeMap+`":[`, "[", ",", "]", "]}"
	}
	buf = append(buf, opening...)
	for i, e := range entries {
		if buf = w.spill(buf); w.stopped {
			break
		}
		buf = append(appendJSON(append(separate(buf, i), before...), e.key, w.plain), between...)
		buf = w.end(w.value(buf, e.value), after)
	}
	return w.end(buf, closing)
}

// separate appends the comma that goes before the i'th member.
func separate(buf []byte, i int) []byte {
	if i > 0 {
		return append(buf, ',')
	}
	return buf
}

// isName reports whether an encoded key can be the name of an object's member.
func isName(key []byte, plain bool) bool {
	h, text := readHead(key)
	return isID(key) ||
		h.major == majorText && shortestHead(key) && utf8.Valid(text) && (plain || !isEscape(text) && !isGUID(text))
}

func appendFloatItem(buf, item []byte) []byte {
	f := readFloat(item)
	var room [9]byte
	switch {
	case !bytes.Equal(item, appendFloat(room[:0], f)):
		return appendEscape(buf, escapeCBOR, hex.EncodeToString(item))
	case math.IsNaN(f):
		return appendEscape(buf, escapeFloat, "NaN")
	case math.IsInf(f, 1):
		return appendEscape(buf, escapeFloat, "Inf")
	case math.IsInf(f, -1):
		return appendEscape(buf, escapeFloat, "-Inf")
	}
	return appendDecimal(buf, f)
}

// appendDecimal appends a finite float so that it cannot be read as an integer.
func appendDecimal(buf []byte, f float64) []byte {
	start := len(buf)
	if buf = jsontext.AppendFloat(buf, f, 64); !bytes.ContainsAny(buf[start:], ".e") {
		buf = append(buf, ".0"...)
	}
	return buf
}

// AppendText appends a string as JSON, even if it looks like a GUID.
func AppendText(buf, text []byte) []byte {
	if !utf8.Valid(text) {
		return appendEscape(buf, escapeText, base64.StdEncoding.EncodeToString(text))
	}
	return must(jsontext.AppendQuote(buf, text))
}

func appendGUID(buf []byte, id uuid.UUID) []byte {
	return append(append(append(buf, '"'), id.String()...), '"')
}

// isGUID reports whether text is a GUID with dashes, in either letter case.
func isGUID(text []byte) bool {
	if len(text) != 36 {
		return false
	}
	_, err := uuid.ParseBytes(text)
	return err == nil
}

func isNumber(text []byte) bool {
	value := jsontext.Value(text)
	return value.Kind() == '0' && len(bytes.TrimSpace(text)) == len(text) && value.IsValid()
}
