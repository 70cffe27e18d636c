// Package byname finds the methods that Reprise knows by name.
//
// One call of reflect's Method, or of MethodByName with a name that is not a
// constant, makes the linker keep every exported method in the program: megabytes
// in each game. So the packages that a light game links ask here.
package byname

import "reflect"

var lookups = map[string]func(reflect.Type) (reflect.Method, bool){
	// A component's hooks.
	"Register":              func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Register") },
	"Init":                  func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Init") },
	"Restored":              func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Restored") },
	"GlobalLoadCompleted":   func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("GlobalLoadCompleted") },
	"SceneRestoreCompleted": func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("SceneRestoreCompleted") },
	"Start":                 func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Start") },
	"SceneReady":            func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("SceneReady") },
	"Tick":                  func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Tick") },
	"Paused":                func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Paused") },
	"Resumed":               func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Resumed") },
	"GlobalSaveStarted":     func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("GlobalSaveStarted") },
	"BeforeSave":            func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("BeforeSave") },
	"SceneUnloading":        func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("SceneUnloading") },
	"Destroy":               func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Destroy") },
	"Rebuild":               func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("Rebuild") },
	"VetoAutosave":          func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("VetoAutosave") },

	// How a type encodes itself.
	"MarshalState":      func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalState") },
	"UnmarshalState":    func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("UnmarshalState") },
	"MarshalCBOR":       func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalCBOR") },
	"UnmarshalCBOR":     func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("UnmarshalCBOR") },
	"MarshalBinary":     func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalBinary") },
	"UnmarshalBinary":   func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("UnmarshalBinary") },
	"MarshalText":       func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalText") },
	"AppendText":        func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("AppendText") },
	"UnmarshalText":     func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("UnmarshalText") },
	"MarshalJSON":       func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalJSON") },
	"MarshalJSONTo":     func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("MarshalJSONTo") },
	"UnmarshalJSON":     func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("UnmarshalJSON") },
	"UnmarshalJSONFrom": func(t reflect.Type) (reflect.Method, bool) { return t.MethodByName("UnmarshalJSONFrom") },
}

// Method is t.MethodByName. The name must be one of those above.
func Method(t reflect.Type, name string) (reflect.Method, bool) { return lookups[name](t) }

// Sole returns the one method of an interface. Its name must be one of those above.
func Sole(iface reflect.Type) reflect.Method {
	for _, lookup := range lookups {
		if method, has := lookup(iface); has {
			return method
		}
	}
	panic("byname: no lookup for the method of " + iface.String())
}
