// Package nodetest tests nodes, guests and clients together, in real processes
// and on real servers. It has no code but its tests.
package nodetest
