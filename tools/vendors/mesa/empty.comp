#version 460
// What a mock device is given in place of each kernel, while the kernels are only being listed.
void main() {}
