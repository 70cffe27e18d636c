package codec

import (
	"sync"
	"time"
)

// moment is a time.Time for which RFC 3339 text is not enough.
type moment struct {
	// At is the time as RFC 3339. If that cannot spell the year or the offset, the next three are set instead.
	At     string `cbor:"at,omitempty"`
	Unix   int64  `cbor:"unix,omitempty"`
	Nanos  int64  `cbor:"nanos,omitempty"`
	Offset int    `cbor:"offset,omitempty"` // in seconds east of UTC

	Zone     string `cbor:"zone,omitempty"`     // "CET"
	Location string `cbor:"location,omitempty"` // "Europe/Paris"
}

func (e *encoder) time(buf []byte, t time.Time) []byte {
	if _, offset := t.Zone(); t.Location() == time.Local { // whose name and rules differ from one computer to the next
		t = withOffset(t, offset)
	}
	var m moment
	m.Zone, m.Offset = t.Zone()
	if rules := t.Location(); rules.String() != m.Zone || rules == time.UTC || hasRules(t) {
		m.Location = rules.String()
	}
	text, err := t.MarshalText()
	switch {
	case err != nil || m.Offset%60 != 0:
		m.Unix, m.Nanos = t.Unix(), int64(t.Nanosecond())
	case t.IsZero() && t.Location() == time.UTC:
		return append(buf, cborNull)
	case t.Location() == time.UTC, m.Zone == "" && m.Location == "" && m.Offset != 0:
		return appendString(buf, majorText, text)
	default:
		m.At, m.Offset = string(text), 0
	}
	p, at := common.unbox(&m)
	return e.value(buf, p, at)
}

func withOffset(t time.Time, offset int) time.Time {
	if offset == 0 {
		return t.UTC()
	}
	return t.In(time.FixedZone("", offset))
}

// hasRules tells a location such as CET, which has a summer time, from a fixed zone of that name.
func hasRules(t time.Time) bool {
	start, end := t.ZoneBounds()
	return !start.IsZero() || !end.IsZero()
}

func (d *decoder) time(p *Plan, data []byte, at place) (rest []byte, bad *misfit) {
	t := as[time.Time](at)
	if majorOf(data) != majorMap {
		rest, bad = p.convert(data, at)
		_, offset := t.Zone()
		*t = withOffset(*t, offset) // the parser would choose this computer's zone
		return rest, bad
	}
	var m moment
	stored, cell := common.unbox(&m)
	item, rest := split(data)
	if bad = d.whole(stored, item, cell); bad != nil {
		return nil, bad
	}
	if *t = time.Unix(m.Unix, m.Nanos); m.At != "" {
		if err := t.UnmarshalText([]byte(m.At)); err != nil {
			return nil, misfitf("holds %.60q, which is no time: %w", m.At, err)
		}
		_, m.Offset = t.Zone()
	}
	*t = t.In(m.location(*t))
	return rest, nil
}

// location returns the named one if its rules here give t the stored zone, and otherwise just that zone.
func (m *moment) location(t time.Time) *time.Location {
	if rules := loadLocation(m.Location); rules != nil {
		if zone, offset := t.In(rules).Zone(); zone == m.Zone && offset == m.Offset {
			return rules
		}
	}
	return time.FixedZone(m.Zone, m.Offset)
}

var locations sync.Map // by name, since each is read from a file

func loadLocation(name string) *time.Location {
	if known, ok := locations.Load(name); ok {
		return known.(*time.Location)
	}
	rules, err := time.LoadLocation(name)
	if err != nil || name == "" || rules == time.Local {
		return nil
	}
	locations.Store(name, rules)
	return rules
}
