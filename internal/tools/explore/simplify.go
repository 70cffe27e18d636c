package explore

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
)

// simplifyJSON offers ever plainer forms of a payload to works, and goes on from each that does.
func simplifyJSON(data []byte, works func([]byte) bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return
	}
	simplifyValue(value, func(plainer any) bool {
		text, err := json.Marshal(plainer)
		return err == nil && works(text)
	})
}

// simplifyValue changes nothing that it is given.
func simplifyValue(value any, works func(any) bool) {
	switch v := value.(type) {
	case bool:
		_ = v && works(false)
	case json.Number:
		simplifyNumber(v, func(n string) bool { return works(json.Number(n)) })
	case string:
		letters := []rune(v)
		lessen(int64(len(letters)), 1, func(n int64) bool { return works(string(letters[:n])) })
	case []any:
		simplifyList(v, works)
	case map[string]any:
		simplifyObject(v, works)
	}
}

func simplifyNumber(n json.Number, works func(string) bool) {
	if whole, err := n.Int64(); err == nil && whole != math.MinInt64 {
		sign := int64(cmp.Compare(whole, 0))
		lessen(whole*sign, 1, func(less int64) bool { return works(strconv.FormatInt(less*sign, 10)) })
		return
	}
	f, _ := n.Float64()
	for _, plainer := range []float64{0, math.Copysign(1, f), math.Round(f), math.Round(f*10) / 10} {
		if plainer == f || works(strconv.FormatFloat(plainer, 'g', -1, 64)) {
			return
		}
	}
}

func simplifyList(list []any, works func(any) bool) {
	keep := func(candidate []any) bool {
		ok := works(append([]any{}, candidate...))
		if ok {
			list = candidate
		}
		return ok
	}
	for size := len(list); size > 0; size /= 2 {
		for to := len(list); to > 0; to -= size {
			keep(slices.Concat(list[:max(to-size, 0)], list[to:]))
		}
	}
	for i, item := range list {
		simplifyValue(item, func(plainer any) bool { return keep(slices.Concat(list[:i], []any{plainer}, list[i+1:])) })
	}
}

func simplifyObject(object map[string]any, works func(any) bool) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		with := func(change func(map[string]any)) bool {
			candidate := maps.Clone(object)
			change(candidate)
			ok := works(candidate)
			if ok {
				object = candidate
			}
			return ok
		}
		if !with(func(o map[string]any) { delete(o, name) }) {
			simplifyValue(object[name], func(plainer any) bool { return with(func(o map[string]any) { o[name] = plainer }) })
		}
	}
}
