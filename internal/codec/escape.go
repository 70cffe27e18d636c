package codec

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The escapes: objects of one key, for what JSON has no word for.
const (
	escapeFloat   = "$float"
	escapeBytes   = "$bytes"
	escapeText    = "$text"
	escapeString  = "$string"
	escapeMap     = "$map"
	escapeNumber  = "$number"
	escapeCBOR    = "$cbor"
	escapeRef     = "$ref"
	escapePointer = "$pointer"
)

func isEscape(name []byte) bool {
	switch string(name) {
	case escapeFloat, escapeBytes, escapeText, escapeString, escapeMap, escapeNumber, escapeCBOR, escapeRef, escapePointer:
		return true
	}
	return false
}

// numberPrefix is CBOR's tag 262, embedded JSON. It holds the digits of a
// client's number that neither an integer nor a float would give back.
const numberPrefix = "\xd9\x01\x06"

// appendEscape appends an escape whose text needs no quoting.
func appendEscape(buf []byte, name, text string) []byte {
	buf = append(append(append(buf, `{"`...), name...), `":"`...)
	return append(append(buf, text...), `"}`...)
}

func (p *Parser) pairs() error {
	start, first := len(p.out), len(p.members)
	err := p.List(func() error {
		key, count := len(p.out), 0
		err := p.List(func() error {
			if count++; count == 1 {
				return p.value()
			}
			return p.memberValue(key)
		})
		if err == nil && count != 2 {
			return errors.New("want a pair: [KEY, VALUE]")
		}
		return err
	})
	if err != nil {
		return err
	}
	return p.closeMap(start, first)
}

var specialFloats = map[string]float64{"NaN": math.NaN(), "Inf": math.Inf(1), "+Inf": math.Inf(1), "-Inf": math.Inf(-1)}

// escape reads the value of one of the escapes of [ToJSON].
func (p *Parser) escape(name string) error {
	if name == escapeMap {
		return p.pairs()
	}
	if name == escapePointer {
		p.out = append(p.out, pointerPrefix...)
		return p.value()
	}
	if err := p.readString(); err != nil {
		return err
	}
	switch name {
	case escapeString:
		p.out = appendString(p.out, majorText, p.text)
	case escapeRef:
		keys, err := parsePath(string(p.text))
		p.out = appendRef(p.out, slices.Concat(keys...))
		return err
	case escapeFloat:
		f, known := specialFloats[string(p.text)]
		if !known {
			return fmt.Errorf(`want "NaN", "Inf" or "-Inf", found %.40q`, p.text)
		}
		p.out = appendFloat(p.out, f)
	case escapeNumber:
		if !isNumber(p.text) {
			return fmt.Errorf("want a number, found %.40q", p.text)
		}
		p.out = appendString(append(p.out, numberPrefix...), majorBytes, p.text)
	case escapeCBOR:
		item, err := hex.AppendDecode(nil, p.text)
		if err != nil {
			return fmt.Errorf("want hex: %w", err)
		}
		p.out = append(p.out, item...)
		return Valid(item)
	default:
		raw, err := base64.StdEncoding.AppendDecode(nil, p.text)
		if err != nil {
			return fmt.Errorf("want base64: %w", err)
		}
		major := majorBytes
		if name == escapeText {
			major = majorText
		}
		p.out = appendString(p.out, major, raw)
	}
	return nil
}
