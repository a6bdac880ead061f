//go:build !amd64 || purego

package simd

func assembly() []*Path { return nil }
