package concurrency

// TrySignal sends on signals, a channel of capacity 1, unless a signal is already pending.
func TrySignal(signals chan<- struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}
