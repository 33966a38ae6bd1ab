#include "lib.cuh"
__device__ bool Ball::meet(const Ray& ray, Span span, Contact& contact) const {
  Vector gap = centre + ray.from * -1;
  float a = dot(ray.along, ray.along), h = dot(ray.along, gap), d = h * h - a * (dot(gap, gap) - radius * radius);
  if (d < 0) return false;
  float t = (h - sqrtf(d)) / a;
  if (t <= span.low) t = (h + sqrtf(d)) / a;
  if (t <= span.low || t >= span.high) return false;
  Vector at = ray.from + ray.along * t, normal = (at + centre * -1) * (1 / radius);
  contact = {at, normal, paint, t, dot(normal, ray.along) < 0};
  return true;
}

static __device__ float noise(unsigned& seed) { return (seed = seed * 1664525 + 1013904223) * 4.6e-10f - 1; }

__device__ bool Matte::bounce(const Contact& contact, Ray& ray, unsigned& seed, float& light) const {
  Vector offset;
  do offset = {noise(seed), noise(seed), noise(seed)};
  while (dot(offset, offset) > 1);
  ray = {contact.at, contact.normal + offset};
  light *= 0.5f;
  return true;
}

__device__ bool Mirror::bounce(const Contact& contact, Ray& ray, unsigned&, float& light) const {
  ray = {contact.at, ray.along + contact.normal * (-2 * dot(ray.along, contact.normal))};
  light *= 0.9f;
  return contact.is_outside;
}
