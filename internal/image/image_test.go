package image_test

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/state"
)

// structsIn adds the stored names of the fields of every struct that a type leads to.
func structsIn(t reflect.Type, found map[string][]string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		structsIn(t.Elem(), found)
	case reflect.Struct:
		if !strings.Contains(t.PkgPath(), "reprise") || found[t.Name()] != nil {
			return
		}
		found[t.Name()] = []string{}
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json")), ","); f.IsExported() && !f.Anonymous && name != "-" {
				found[t.Name()] = append(found[t.Name()], cmp.Or(name, f.Name))
				structsIn(f.Type, found)
			}
		}
	}
}

// A field that is added, removed or renamed changes what players' logs hold, so it must not happen by accident.
func TestTheDocumentedSchemaIsTheOneThatIsWritten(t *testing.T) {
	page, err := os.ReadFile("../../docs/keyframes.md")
	require.NoError(t, err)
	assert.Contains(t, string(page), fmt.Sprintf("This is version %d.", image.Version))
	documented := map[string][]string{}
	for _, section := range strings.Split(string(page), "\n### ")[1:] {
		name, _, _ := strings.Cut(section, "\n")
		for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*) \\|").FindAllStringSubmatch(strings.Split(section, "\n## ")[0], -1) {
			documented[name] = append(documented[name], strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
		}
	}
	written := map[string][]string{}
	structsIn(reflect.TypeFor[image.Machine](), written)
	for name, fields := range written {
		assert.ElementsMatch(t, fields, documented[name], name)
	}
	assert.Len(t, documented, len(written))
}

func encoded(t *testing.T, change func(*image.Machine)) []byte {
	m := image.New(image.Build{TickEvery: time.Second})
	change(m)
	data, err := codec.Encode(m)
	require.NoError(t, err)
	return data
}

func TestANewerImageIsCalledNewerWhateverItHolds(t *testing.T) {
	data, err := codec.Encode(map[string]any{"Version": image.Version + 1, "Seq": "a field of another type", "Novelty": 1})
	require.NoError(t, err)
	_, err = image.Decode(data)
	require.ErrorIs(t, err, state.ErrNewer)
	assert.NotErrorIs(t, err, state.ErrDamaged)

	for _, damaged := range [][]byte{nil, data[:9], encoded(t, func(m *image.Machine) { m.TickEvery = 0 }), encoded(t, func(m *image.Machine) { m.Version = 0 })} {
		_, err = image.Decode(damaged)
		assert.ErrorIs(t, err, state.ErrDamaged)
	}
}

func TestDiffNamesTheFieldThatDiffers(t *testing.T) {
	was, is := image.New(image.Build{}), image.New(image.Build{})
	is.World.Timers = 3
	changes, err := image.Diff(was, is)
	require.NoError(t, err)
	require.Len(t, changes, 1)
	assert.Equal(t, ".World.Timers", changes[0].Field)
}
