package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Reach says how hard copies of secrets are looked for in a text that is not marked.
// The shorter a value is, the more likely it is there by chance.
type Reach uint8

// A value of longValue bytes or more is found anywhere, and a shorter one only as a word of its own.
const (
	InData    Reach = iota // the game's own: from shortValue bytes, and numbers from longNumber digits
	InError                // the text of an error: of any length, and numbers from shortValue digits
	InLibrary              // what has the library's own words: only long values
)

const (
	shortValue = 3
	longValue  = 8
	longNumber = 6

	longPart        = 20  // so much of a value's start is found anywhere in an error
	shortestCutText = 200 // the library cuts no text but an error's shorter than this

	maxValues     = 250_000   // texts in one report, as many numbers, and as many SaveIDs and times
	maxValueBytes = 256 << 20 // of the texts together
	maxRespelled  = 16 << 10  // a longer value is looked for only as it is
)

// standInStart is followed by a number in the stand-in for a text.
const standInStart = "secret"

// value is a secret, in one of its spellings.
type value struct {
	standIn string
	origin  string // the first marked place that had it
	number  int    // for a number, its place among them from 1
	binary  bool
}

// values is the secrets of one report. Equal ones get one stand-in, and texts keep their order.
type values struct {
	texts, numbers map[string]*value
	serials        map[string]int
	bytes          int

	// The rest is made by settle.
	digits      int
	spellings   map[string]*value
	sorted      []string         // of those
	lengths     map[string][]int // of those that start with some shortValue bytes, or are that string; longest first
	longNumbers bool
}

// text returns the value for a secret text or run of bytes, which is not empty.
func (vs *values) text(text string, binary bool, origin func() string) (*value, error) {
	if v := vs.texts[text]; v != nil {
		return v, nil
	}
	if vs.bytes += len(text); len(vs.texts) >= maxValues || vs.bytes > maxValueBytes {
		return &value{}, fmt.Errorf("there are more secret values than the limit of %d, or %d MiB: report fewer sessions", maxValues, maxValueBytes>>20)
	}
	v := &value{origin: origin(), binary: binary}
	vs.texts[text] = v
	vs.name(text, len(vs.texts))
	return v, nil
}

func (vs *values) name(text string, n int) {
	v := vs.texts[text]
	if v.standIn = fmt.Sprintf("%s%0*d", standInStart, vs.digits, n); v.binary {
		v.standIn = ofLength(v.standIn, len(text))
	}
}

// ofLength returns a stand-in for bytes, whose type may fix their number.
func ofLength(standIn string, n int) string {
	return (strings.Repeat("_", n) + standIn)[len(standIn):]
}

// number returns which of the secret numbers this is, from 1. They are not sorted: that would give small ones away.
func (vs *values) number(digits string, origin func() string) (int, error) {
	if v := vs.numbers[digits]; v != nil {
		return v.number, nil
	}
	if len(vs.numbers) >= maxValues {
		return 1, tooMany("numbers")
	}
	n := len(vs.numbers) + 1
	vs.numbers[digits] = &value{standIn: strconv.Itoa(n), origin: origin(), number: n}
	return n, nil
}

// serial is [values.number] for a SaveID or a time, whose copies are not looked for.
func (vs *values) serial(spelling string) (int, error) {
	if vs.serials[spelling] == 0 {
		if len(vs.serials) >= maxValues {
			return 1, tooMany("SaveIDs and times")
		}
		vs.serials[spelling] = len(vs.serials) + 1
	}
	return vs.serials[spelling], nil
}

func tooMany(what string) error {
	return fmt.Errorf("there are more secret %s than the limit of %d: report fewer sessions", what, maxValues)
}

// respellings are the ways in which programs commonly write a value into another text.
var respellings = []func(string) string{
	strings.TrimSpace, strings.ToLower, strings.ToUpper, url.QueryEscape, url.PathEscape,
	func(s string) string { quoted := strconv.Quote(s); return quoted[1 : len(quoted)-1] },
	func(s string) string { quoted, _ := json.Marshal(s); return string(quoted[1 : len(quoted)-1]) },
	func(s string) string { return hex.EncodeToString([]byte(s)) },
	func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
}

// settle gives the texts their stand-ins, and gets ready to find copies of all but the game's own words.
func (vs *values) settle(words map[string]bool) {
	texts := slices.Sorted(maps.Keys(vs.texts))
	vs.digits, vs.spellings, vs.lengths = len(strconv.Itoa(len(texts))), map[string]*value{}, map[string][]int{}
	seek := func(spelling string, v *value) {
		if vs.spellings[spelling] == nil && !words[spelling] && strings.TrimSpace(spelling) != "" {
			vs.spellings[spelling] = v
		}
	}
	for i, text := range texts {
		vs.name(text, i+1)
		seek(text, vs.texts[text])
	}
	for digits, v := range vs.numbers {
		if len(digits) >= shortValue {
			seek(digits, v)
		}
		vs.longNumbers = vs.longNumbers || len(digits) >= longNumber
	}
	for _, text := range texts {
		for i := 0; i < len(respellings) && len(text) >= longValue && len(text) <= maxRespelled && !words[text]; i++ {
			if other, v := respellings[i](text), *vs.texts[text]; len(other) >= longValue {
				v.standIn = respellings[i](v.standIn)
				seek(other, &v)
			}
		}
	}
	vs.sorted = slices.Sorted(maps.Keys(vs.spellings))
	for _, spelling := range vs.sorted {
		start := spelling[:min(len(spelling), shortValue)]
		if at, found := slices.BinarySearchFunc(vs.lengths[start], len(spelling), func(a, b int) int { return cmp.Compare(b, a) }); !found {
			vs.lengths[start] = slices.Insert(vs.lengths[start], at, len(spelling))
		}
	}
}

// mayBeIn reports whether encoded data has to be taken apart to find copies in it.
func (vs *values) mayBeIn(data []byte) bool {
	for i := 0; i+shortValue <= len(data) && len(vs.lengths) > 0 && !vs.longNumbers; i++ {
		if vs.lengths[string(data[i:i+shortValue])] != nil {
			return true
		}
	}
	return vs.longNumbers
}

// replace puts stand-ins in the place of the secrets in a text. It tells found of each that cannot be there by chance.
func (vs *values) replace(text string, reach Reach, found func(*value)) string {
	var out strings.Builder
	done := 0
	for i := 0; i < len(text) && len(vs.lengths) > 0; i++ {
		v, length := vs.at(text, i, reach)
		if v == nil {
			continue
		}
		if v.isSought(length, InData) {
			found(v)
		}
		out.WriteString(text[done:i] + v.standIn)
		done, i = i+length, i+length-1
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// at returns the longest secret that starts at text[i], or nil.
func (vs *values) at(text string, i int, reach Reach) (*value, int) {
	whole, length := vs.wholeAt(text, i, reach)
	if cut, n := vs.cutShort(text, i, reach); n > length {
		return cut, n
	}
	return whole, length
}

func (vs *values) wholeAt(text string, i int, reach Reach) (*value, int) {
	rest := text[i:]
	for start := min(len(rest), shortValue); start >= shortValue || start > 0 && reach == InError; start-- {
		for _, n := range vs.lengths[rest[:start]] {
			if n > len(rest) {
				continue
			}
			if v := vs.spellings[rest[:n]]; v != nil && v.isSought(n, reach) && (n >= longValue && v.number == 0 || isWord(text, i, i+n)) {
				return v, n
			}
		}
	}
	return nil, 0
}

// cutShort finds a secret whose end is missing, since what is logged of a text has a limit.
func (vs *values) cutShort(text string, i int, reach Reach) (v *value, length int) {
	rest := text[i:]
	if len(rest) < longValue || vs.lengths[rest[:shortValue]] == nil {
		return nil, 0
	}
	at, _ := slices.BinarySearch(vs.sorted, rest)
	for _, spelling := range vs.sorted[max(at-1, 0):min(at+1, len(vs.sorted))] { // one of these shares the most with it
		n := sharedLetters(rest, spelling)
		after := strings.TrimPrefix(rest[n:], "\uFFFD") // the cut may have split a letter
		isCut := strings.HasPrefix(after, "…") || after == "" && len(text) >= shortestCutText ||
			reach == InError && (after == "" || after[0] == '"' || n >= longPart)
		if isCut && n >= longValue && n < len(spelling) && len(rest)-len(after) > length {
			v, length = vs.spellings[spelling], len(rest)-len(after)
		}
	}
	return v, length
}

// sharedLetters returns the length of the whole letters with which both texts start.
func sharedLetters(text, other string) (n int) {
	for n < len(text) && n < len(other) && text[n] == other[n] {
		n++
	}
	for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
		n--
	}
	return n
}

func (v *value) isSought(length int, reach Reach) bool {
	switch {
	case reach == InError:
		return true
	case reach == InLibrary:
		return length >= longValue && v.number == 0
	case v.number != 0:
		return length >= longNumber
	}
	return length >= shortValue
}

// isWord reports whether no letter or digit joins a part of a text at either end.
// Scripts that put no spaces between words have no such joins.
func isWord(text string, from, to int) bool {
	joins := func(r rune) bool { return unicode.IsDigit(r) || unicode.IsUpper(r) || unicode.IsLower(r) }
	before, _ := utf8.DecodeLastRuneInString(text[:from])
	after, _ := utf8.DecodeRuneInString(text[to:])
	return !joins(before) && !joins(after)
}
