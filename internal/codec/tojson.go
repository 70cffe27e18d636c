package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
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

// appendJSON appends exactly one valid item.
func appendJSON(buf, item []byte, plain bool) []byte {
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
		return appendEscape(buf, escapeBytes, base64.StdEncoding.EncodeToString(body))
	case h.major == majorText && !plain && isGUID(body):
		return appendEscape(buf, escapeString, string(body))
	case h.major == majorText:
		return AppendText(buf, body)
	case h.major == majorArray:
		buf = append(buf, '[')
		for len(body) > 0 {
			item, body = split(body)
			buf = append(appendJSON(buf, item, plain), ',')
		}
		return closeWith(buf, ']')
	case h.major == majorMap:
		if entries := entriesOf(item); ascending(entries) {
			return appendEntries(buf, entries, plain)
		}
	case hasPrefix(item, tablePrefix):
		if t, ok := openTable(item); ok {
			return appendTable(buf, t, plain)
		}
	case hasPrefix(item, pointerPrefix):
		return append(appendJSON(append(buf, `{"`+escapePointer+`":`...), body, plain), '}')
	case hasPrefix(item, refPrefix):
		if path, ok := refPath(item); ok && !bytes.Contains(path, []byte(refPrefix)) && spellsBack(path, item) {
			return append(AppendText(append(buf, `{"`+escapeRef+`":`...), []byte(showPath(path))), '}')
		}
	case isID(item):
		return appendGUID(buf, uuid.UUID(item[len(IDPrefix):]))
	case bytes.HasPrefix(item, []byte(numberPrefix)) && majorOf(body) == majorBytes && shortestHead(body):
		if _, digits := readHead(body); isNumber(digits) && plain {
			return append(buf, digits...)
		} else if isNumber(digits) {
			return appendEscape(buf, escapeNumber, string(digits))
		}
	}
	return appendEscape(buf, escapeCBOR, hex.EncodeToString(item))
}

func appendTable(buf []byte, t *table, plain bool) []byte {
	buf = append(buf, '[')
	var item []byte
	for i := range t.count {
		item = t.appendItem(item[:0], i)
		buf = append(appendJSON(buf, item, plain), ',')
	}
	return closeWith(buf, ']')
}

// spellsBack reports whether a path, once it is shown, is read as the same item.
func spellsBack(path, item []byte) bool {
	keys, err := parsePath(showPath(path))
	return err == nil && bytes.Equal(appendRef(nil, slices.Concat(keys...)), item)
}

func appendEntries(buf []byte, entries []entry, plain bool) []byte {
	if slices.ContainsFunc(entries, func(e entry) bool { return !isName(e.key, plain) }) {
		buf = append(buf, `{"`+escapeMap+`":[`...)
		for _, e := range entries {
			buf = append(appendJSON(append(buf, '['), e.key, plain), ',')
			buf = append(appendJSON(buf, e.value, plain), "],"...)
		}
		return append(closeWith(buf, ']'), '}')
	}
	buf = append(buf, '{')
	for _, e := range entries {
		buf = append(appendJSON(buf, e.key, plain), ':')
		buf = append(appendJSON(buf, e.value, plain), ',')
	}
	return closeWith(buf, '}')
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

// closeWith ends a list in which every member is followed by a comma.
func closeWith(buf []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(buf, []byte(",")), bracket)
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
