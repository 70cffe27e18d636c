package codec

import (
	"math/rand/v2"
	"reflect"
	"time"
)

// Copier returns a function that copies all that [Encode] reads of a T, so that
// the copy can be encoded while the original changes. Copying is the quicker.
//
// It returns nil if encoding a T calls methods that could read anything, or if
// a T can refer to itself.
func Copier[T any]() func(*T) *T {
	s := shapeOf(reflect.TypeFor[T]())
	if s.unbounded || !s.copyable() {
		return nil
	}
	detach := s.detacher()
	return func(original *T) *T {
		clone := new(*original)
		if detach != nil {
			detach(reflect.ValueOf(clone).Elem(), reflect.ValueOf(original).Elem())
		}
		return clone
	}
}

func (s *shape) copyable() bool {
	if s.opaque {
		return s.typ == reflect.TypeFor[time.Time]() || s.typ == reflect.TypeFor[rand.PCG]() ||
			isIDType(s.typ)
	}
	for _, f := range s.fields {
		_, asked := reflect.PointerTo(f.shape.pointee().typ).MethodByName("IsZero")
		if !f.shape.copyable() || f.omitted && asked && !f.shape.opaque || s.embedsPointerTo(f) {
			return false
		}
	}
	return (s.key == nil || s.key.copyable()) && (s.elem == nil || s.elem.copyable())
}

func (s *shape) embedsPointerTo(f field) bool {
	for depth := 1; depth < len(f.index); depth++ {
		if s.typ.FieldByIndex(f.index[:depth]).Type.Kind() == reflect.Pointer {
			return true
		}
	}
	return false
}

// detacher gives clone, which is a shallow copy of original, memory of its own.
type detacher func(clone, original reflect.Value)

// detacher returns nil if a shallow copy will do.
func (s *shape) detacher() detacher {
	if s.elem == nil {
		return s.fieldsDetacher()
	}
	item := s.elem.detacher()
	switch s.typ.Kind() {
	case reflect.Pointer:
		return pointerDetacher(item)
	case reflect.Map:
		return mapDetacher(item)
	case reflect.Slice:
		return sliceDetacher(itemsDetacher(item))
	}
	return itemsDetacher(item)
}

func (s *shape) fieldsDetacher() detacher {
	var indexes [][]int
	var detachers []detacher
	for _, f := range s.fields {
		if detach := f.shape.detacher(); detach != nil {
			indexes, detachers = append(indexes, f.index), append(detachers, detach)
		}
	}
	if detachers == nil {
		return nil
	}
	return func(clone, original reflect.Value) {
		for i, detach := range detachers {
			detach(clone.FieldByIndex(indexes[i]), original.FieldByIndex(indexes[i]))
		}
	}
}

func itemsDetacher(item detacher) detacher {
	if item == nil {
		return nil
	}
	return func(clone, original reflect.Value) {
		for i := range original.Len() {
			item(clone.Index(i), original.Index(i))
		}
	}
}

func sliceDetacher(items detacher) detacher {
	return func(clone, original reflect.Value) {
		if original.Len() == 0 {
			return
		}
		clone.SetZero()
		clone.Grow(original.Len())
		clone.SetLen(original.Len())
		if reflect.Copy(clone, original); items != nil {
			items(clone, original)
		}
	}
}

func pointerDetacher(pointee detacher) detacher {
	return func(clone, original reflect.Value) {
		if original.IsNil() {
			return
		}
		clone.Set(reflect.New(original.Type().Elem()))
		if clone.Elem().Set(original.Elem()); pointee != nil {
			pointee(clone.Elem(), original.Elem())
		}
	}
}

func mapDetacher(item detacher) detacher {
	return func(clone, original reflect.Value) {
		if original.IsNil() {
			return
		}
		t := original.Type()
		clone.Set(reflect.MakeMapWithSize(t, original.Len()))
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for pairs := original.MapRange(); pairs.Next(); {
			key.SetIterKey(pairs)
			if value.SetIterValue(pairs); item != nil {
				item(value, pairs.Value())
			}
			clone.SetMapIndex(key, value)
		}
	}
}
