package codec

import "reflect"

// The types here are embedded in public ones, to give them content that only this module can reach.

// Knowing is embedded by whatever may know a game's cases: a topic, a context or a caller.
type Knowing struct {
	cases *Catalog
	game  Listing // nil outside a game's own code
}

func (k Knowing) knownCases() *Catalog { return k.cases }

// Know returns a Knowing of some cases.
func Know(cases *Catalog) Knowing { return Knowing{cases: cases} }

// KnownTo returns the cases of a value that embeds a [Knowing], and otherwise none.
func KnownTo(value any) *Catalog {
	if k, ok := value.(interface{ knownCases() *Catalog }); ok {
		return k.knownCases()
	}
	return nil
}

// CasesFor returns the cases that a topic knows, or failing that, those known to the context or caller that it is used with.
func CasesFor(topic Knowing, with any) *Catalog {
	if topic.cases != nil {
		return topic.cases
	}
	return KnownTo(with)
}

// Teach gives a topic that knows no cases those of a context or caller.
func Teach(topic interface{ learn(with any) }, with any) { topic.learn(with) }

func (k *Knowing) learn(with any) { k.cases, k.game = CasesFor(*k, with), gameFor(*k, with) }

// Typed is embedded by a topic whose payload is a P, and whose answer is an A.
type Typed[P, A any] struct{}

func (Typed[P, A]) types() (payload, answer reflect.Type) {
	return reflect.TypeFor[P](), reflect.TypeFor[A]()
}

// TypesOf returns the types of a topic that embeds a [Typed], and otherwise nils.
func TypesOf(topic any) (payload, answer reflect.Type) {
	if t, ok := topic.(interface{ types() (_, _ reflect.Type) }); ok {
		return t.types()
	}
	return nil, nil
}
