#pragma once
struct Vector { float x, y, z; };
inline __device__ Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline __device__ Vector operator*(Vector a, float s) { return {a.x * s, a.y * s, a.z * s}; }
inline __device__ float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Ray { Vector from, along; };
struct Span { float low, high; };
struct Paint;
struct Contact { Vector at, normal; const Paint* paint; float distance; bool is_outside; };

struct Paint { __device__ virtual bool bounce(const Contact&, Ray&, unsigned& seed, float& light) const = 0; };
struct Matte : Paint { __device__ bool bounce(const Contact&, Ray&, unsigned&, float&) const override; };
struct Mirror : Paint { __device__ bool bounce(const Contact&, Ray&, unsigned&, float&) const override; };

struct Shape { __device__ virtual bool meet(const Ray&, Span, Contact&) const = 0; };
struct Ball : Shape {
  Vector centre;
  float radius;
  const Paint* paint;
  __device__ Ball(Vector c, float r, const Paint* p) : centre(c), radius(r), paint(p) {}
  __device__ bool meet(const Ray&, Span, Contact&) const override;
};
struct Group : Shape {
  Shape** members;
  unsigned count;
  __device__ Group(Shape** m, unsigned n) : members(m), count(n) {}
  __device__ bool meet(const Ray&, Span, Contact&) const override;
};
