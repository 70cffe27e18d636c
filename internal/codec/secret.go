package codec

import (
	"errors"
	"reflect"
)

// IsSecret reports whether a field is tagged as one whose value is left out of reports.
func IsSecret(f reflect.StructField) bool {
	m := member{StructField: f}
	return m.tagged("secret") && !m.transient()
}

// HoldsSecret reports whether a type leads to such a field, other than through an interface.
func HoldsSecret(t reflect.Type) bool { return holdsSecret(t, map[reflect.Type]bool{}) }

func holdsSecret(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Map:
		return holdsSecret(t.Key(), seen) || holdsSecret(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return holdsSecret(t.Elem(), seen)
	case reflect.Struct:
		for i := range t.NumField() {
			if f := (member{StructField: t.Field(i)}); IsSecret(f.StructField) || !f.transient() && holdsSecret(f.Type, seen) {
				return true
			}
		}
	}
	return false
}

func (pl *Payload) holdsSecret() bool {
	seen := map[reflect.Type]bool{}
	for t := range pl.parts { // which has the cases too
		if holdsSecret(t, seen) {
			return true
		}
	}
	return false
}

// Listing says which topics a game has declared the payloads of.
type Listing interface{ Lists(topic string) bool }

// Within returns k for a game's own code, which may send secrets only on topics that the game lists.
func (k Knowing) Within(game Listing) Knowing { k.game = game; return k }

func (k Knowing) knownGame() Listing { return k.game }

func gameFor(topic Knowing, with any) Listing {
	if k, ok := with.(interface{ knownGame() Listing }); ok {
		return k.knownGame()
	}
	return topic.game
}

// CheckListed refuses a payload with a secret, if a report would not know of it.
// The topic's own knowledge, and its context or caller, are as for [CasesFor].
func (pl *Payload) CheckListed(name string, topic Knowing, with any) error {
	if !pl.secret {
		return nil
	}
	if game := gameFor(topic, with); game != nil && !game.Lists(name) {
		return errors.New("a report can leave its secrets out only if the game knows the topic: list it in lifecycle.Raises")
	}
	return nil
}
