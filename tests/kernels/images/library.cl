double twice(double value) { return 2 * value; }
