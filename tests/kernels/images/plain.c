int answer = 42;

int main(void) { return answer; }
