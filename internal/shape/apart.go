package shape

import (
	"slices"

	"github.com/reprise/reprise/internal/codec"
)

// tellsApart reports whether the payload now refuses what is sent in the shape was, so that a conversion gets to see it.
func tellsApart(was, now *codec.Shape) bool {
	c := &comparison{json: true, seen: map[[2]*codec.Shape]bool{}}
	return c.refuses(was, now)
}

// keeps reports whether the payload now takes what is sent in the shape was, rightly or not, and passes none of it on to a conversion.
func keeps(was, now *codec.Shape) bool { return !tellsApart(was, now) && !onlyRequiresMore(was, now) }

func (c *comparison) refuses(was, now *codec.Shape) bool {
	pair := [2]*codec.Shape{was, now}
	if c.seen[pair] {
		return false
	}
	c.seen[pair] = true
	switch from, to := jsonKind(was), jsonKind(now); {
	case was.Kind == codec.KindPointer:
		return c.refuses(was.Elem, now)
	case now.Kind == codec.KindPointer:
		return c.refuses(was, now.Elem)
	case from == "" || to == "", takesNumber(was, now):
		return false
	case from != to, was.Kind == codec.KindArray && now.Kind == codec.KindArray && was.Len != now.Len:
		return true
	case was.Elem != nil && now.Elem != nil:
		return c.refuses(was.Elem, now.Elem)
	case now.Elem != nil:
		return slices.ContainsFunc(was.Fields, func(f codec.Member) bool { return c.refuses(f.Shape, now.Elem) })
	case was.Elem != nil:
		return false
	case was.Kind == codec.KindCases: // a value has just one of them
		return !slices.ContainsFunc(was.Fields, func(f codec.Member) bool { return !c.refusesMember(f, now) })
	}
	lacks := func(required codec.Member) bool {
		return required.Required && !slices.ContainsFunc(was.Fields, func(f codec.Member) bool {
			taker := c.find(now, f.Name)
			return taker != nil && taker.Name == required.Name
		})
	}
	return slices.ContainsFunc(now.Fields, lacks) || slices.ContainsFunc(was.Fields, func(f codec.Member) bool { return c.refusesMember(f, now) })
}

func (c *comparison) refusesMember(f codec.Member, now *codec.Shape) bool {
	if next := c.find(now, f.Name); next != nil {
		return f.Quoted != next.Quoted || c.refuses(f.Shape, next.Shape)
	}
	return !now.TakesRest && !slices.Contains(now.Removed, f.Name)
}

// jsonKind says which of JSON's kinds of value a shape is sent as, if that is known.
func jsonKind(s *codec.Shape) string {
	switch s.Kind {
	case codec.KindAny, codec.KindCustom, codec.KindPCG, codec.KindPointer:
		return ""
	case codec.KindBool:
		return "bool"
	case codec.KindString, codec.KindText, codec.KindID, codec.KindTime, codec.KindBytes:
		return "string"
	case codec.KindList, codec.KindArray:
		return "array"
	case codec.KindStruct, codec.KindMap, codec.KindCases:
		return "object"
	}
	return "number"
}
