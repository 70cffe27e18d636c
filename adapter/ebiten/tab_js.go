package ebiten

import "syscall/js"

// watchTab has the game stand still while its tab is hidden. A browser runs no
// update then, so none could say so. The first update with focus lets it go on.
func (l *loop) watchTab() {
	document := js.Global().Get("document")
	check := func() {
		if document.Get("hidden").Bool() {
			_ = l.standStill() // a failed log stops the node
		}
	}
	listener := js.FuncOf(func(js.Value, []js.Value) any {
		go check()
		return nil
	})
	document.Call("addEventListener", "visibilitychange", listener)
	go func() {
		check() // the page may have been opened in the background
		<-l.node.Done()
		document.Call("removeEventListener", "visibilitychange", listener)
		listener.Release()
	}()
}
